#include "cluster/node/controller.h"

#include "cluster/objects/instance.h"

enum {
    /* A starting VM changes several times in quick succession. */
    BATCH_DELAY_MS = 50,
    NODE_SYNC_DELAY_MS = 200,
    LEASE_HEARTBEATS = 4,
};

static const KindId local_kinds[] = {
    KIND_HOST,          KIND_INSTANCE,       KIND_VM,       KIND_DISK,
    KIND_MIGRATION,     KIND_SECRET,         KIND_IMAGE,    KIND_VM_ADDRESS,
    KIND_CLUSTER_IMAGE, KIND_INSTANCE_CLASS, KIND_VM_CLASS, KIND_GPU_CLASS,
    KIND_STORAGE_CLASS, KIND_PRIORITY_CLASS,
};

/* The Node must advertise these before an instance that needs one can be scheduled here. */
static const KindId always_copied_kinds[] = { KIND_GPU_CLASS, KIND_STORAGE_CLASS };

json_t *node_host(const NodeController *controller)
{
    return json_object_iter_value(json_object_iter(informer_all(controller->local[KIND_HOST])));
}

json_t *node_find_instance(const NodeController *controller, const char *key)
{
    json_t *instance = informer_get(controller->instances, key);
    return json_text_is(instance, PLACEMENT_HOST, controller->name) ? instance : NULL;
}

json_t *node_find_local(const NodeController *controller, const json_t *object)
{
    g_autofree char *key = cluster_key(object);
    return informer_get(controller->local[object_kind(object)->id], key);
}

static void enqueue_instances(NodeController *controller, gboolean only_unadmitted)
{
    const char *key;
    json_t *instance;
    json_object_foreach (controller->instances ? informer_all(controller->instances) : NULL, key,
                         instance)
        if (!only_unadmitted || !json_at(instance, PLACEMENT_LOCAL_UID))
            sync_queue_add(controller->queue, node_sync_instance, key, 0);
}

static void enqueue_housekeeping(NodeController *controller)
{
    sync_queue_add(controller->node_queue, node_sync, "", NODE_SYNC_DELAY_MS);
    sync_queue_add(controller->queue, node_confirm_boot, "", 0);
    sync_queue_add(controller->queue, node_sweep, "", controller->heartbeat_ms);
}

static void node_changed(const json_t *before G_GNUC_UNUSED, const json_t *after G_GNUC_UNUSED,
                         gpointer data)
{
    NodeController *controller = data;
    sync_queue_add(controller->node_queue, node_sync, "", 0);
}

static void instance_changed(const json_t *before, const json_t *after, gpointer data)
{
    NodeController *controller = data;
    g_autofree char *key = cluster_key(after ? after : before);
    sync_queue_add(controller->queue, node_sync_instance, key, 0);
    enqueue_housekeeping(controller);
}

static void referent_listed(gpointer data)
{
    NodeController *controller = data;
    enqueue_instances(controller, FALSE);
    sync_queue_add(controller->queue, node_sweep, "", BATCH_DELAY_MS);
}

static void referent_changed(const json_t *before G_GNUC_UNUSED, const json_t *after G_GNUC_UNUSED,
                             gpointer data)
{
    referent_listed(data);
}

Informer *node_watch(NodeController *controller, const json_t *object)
{
    const Kind *kind = object_kind(object);
    g_autofree char *key = object_key(object);
    Informer *informer = controller->always_copied[kind->id]
                             ? controller->always_copied[kind->id]
                             : g_hash_table_lookup(controller->watched, key);
    if (informer)
        return informer;
    g_autofree char *fields = g_strconcat("metadata.name=", object_name(object), NULL);
    informer =
        informer_new(controller->streams, controller->cluster,
                     (InformerSettings){ kind, object_namespace(object), .fields = fields,
                                         .changed = referent_changed, .list_done = referent_listed,
                                         .data = controller, .fails_quietly = TRUE });
    g_hash_table_insert(controller->watched, g_steal_pointer(&key), informer);
    return informer;
}

static void stop_host_watches(NodeController *controller)
{
    g_clear_pointer(&controller->node, informer_free);
    g_clear_pointer(&controller->instances, informer_free);
    g_clear_pointer(&controller->name, g_free);
    lease_clear(&controller->lease);
}

/* An agent that has lost its state may come back under another name. */
static void track_host_name(NodeController *controller)
{
    const char *name = object_name(node_host(controller));
    if (!name || g_strcmp0(name, controller->name) == 0)
        return;
    stop_host_watches(controller);
    controller->name = g_strdup(name);
    g_autofree char *by_name = g_strconcat("metadata.name=", name, NULL);
    g_autofree char *by_host = g_strconcat(PLACEMENT_HOST "=", name, NULL);
    controller->node =
        informer_new(controller->streams, controller->cluster,
                     (InformerSettings){ &node_kind, .fields = by_name, .changed = node_changed,
                                         .data = controller });
    controller->instances =
        informer_new(controller->streams, controller->cluster,
                     (InformerSettings){ &kinds[KIND_INSTANCE], .fields = by_host,
                                         .changed = instance_changed, .data = controller });
    controller->lease =
        (Lease){ controller->cluster, NODE_LEASE_NAMESPACE, controller->name, controller->name,
                 (int)(LEASE_HEARTBEATS * controller->heartbeat_ms / 1000) };
}

static void local_changed(const json_t *before, const json_t *after, gpointer data)
{
    NodeController *controller = data;
    const json_t *object = after ? after : before;
    KindId kind = object_kind(object)->id;
    g_autofree char *key = kind == KIND_MIGRATION
                               ? cluster_key_for(json_text_at(object, "spec.namespace"),
                                                 json_text_at(object, "spec.virtualMachineName"))
                               : cluster_key(object);
    /* A cold migration may finish before the instance is synced. */
    if (kind == KIND_MIGRATION && !after && json_text_is(before, "spec.direction", "Outgoing") &&
        !json_at(before, "status.failure"))
        json_object_set(controller->completed_outgoing, key, (json_t *)before);
    if (kind == KIND_INSTANCE || kind == KIND_MIGRATION)
        sync_queue_add(controller->queue, node_sync_instance, key, BATCH_DELAY_MS);
    else if (kind != KIND_VM)
        /* A status change matters only to the instances that await admission. */
        enqueue_instances(controller, !(object_is_copy(object) && before &&
                                        !json_same_at(before, after, "metadata.generation")));
    enqueue_housekeeping(controller);
}

static gboolean caches_are_live(gpointer owner)
{
    NodeController *controller = owner;
    for (size_t i = 0; i < G_N_ELEMENTS(local_kinds); i++)
        if (!informer_is_live(controller->local[local_kinds[i]]))
            return FALSE;
    track_host_name(controller);
    return informer_is_live(controller->node) && informer_is_live(controller->instances) &&
           node_host(controller) && json_at(node_host(controller), "status.allocatable");
}

static gboolean can_sync(gpointer owner)
{
    return caches_are_live(owner) && node_is_registered(owner);
}

NodeController *node_controller_new(Streams *streams, Remote *cluster, Remote *agent,
                                    gint64 heartbeat_ms)
{
    NodeController *controller = g_new(NodeController, 1);
    *controller = (NodeController){
        streams,
        cluster,
        agent,
        heartbeat_ms,
        sync_queue_new(controller, caches_are_live),
        sync_queue_new(controller, can_sync),
        .watched = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, informer_free),
        .completed_outgoing = json_object(),
        .claimed_incoming = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(local_kinds); i++)
        controller->local[local_kinds[i]] =
            informer_new(streams, agent,
                         (InformerSettings){ &kinds[local_kinds[i]], .changed = local_changed,
                                             .data = controller });
    for (size_t i = 0; i < G_N_ELEMENTS(always_copied_kinds); i++)
        controller->always_copied[always_copied_kinds[i]] = informer_new(
            streams, cluster,
            (InformerSettings){ &kinds[always_copied_kinds[i]], .changed = referent_changed,
                                .list_done = referent_listed, .data = controller });
    sync_queue_add(controller->node_queue, node_sync, "", 0);
    sync_queue_add(controller->node_queue, node_heartbeat, "", 0);
    return controller;
}

void node_controller_free(NodeController *controller)
{
    stop_host_watches(controller);
    for (KindId kind = 0; kind < KIND_COUNT; kind++) {
        informer_free(controller->local[kind]);
        informer_free(controller->always_copied[kind]);
    }
    g_hash_table_unref(controller->watched);
    json_decref(controller->completed_outgoing);
    g_hash_table_unref(controller->claimed_incoming);
    sync_queue_free(controller->node_queue);
    sync_queue_free(controller->queue);
    g_free(controller);
}
