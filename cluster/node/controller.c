#include "cluster/node/controller.h"

#include "cluster/objects/instance.h"

enum {
    /* A machine that starts changes several times in a row. */
    BATCH_DELAY_MS = 50,
    OFFER_DELAY_MS = 200,
    LEASE_HEARTBEATS = 4,
};

static const KindId local_kinds[] = {
    KIND_HOST,          KIND_INSTANCE,       KIND_VM,       KIND_DISK,
    KIND_MIGRATION,     KIND_SECRET,         KIND_IMAGE,    KIND_VM_ADDRESS,
    KIND_CLUSTER_IMAGE, KIND_INSTANCE_CLASS, KIND_VM_CLASS, KIND_GPU_CLASS,
    KIND_STORAGE_CLASS, KIND_PRIORITY_CLASS,
};

/* The Node has to offer these before an instance that needs one can come here. */
static const KindId whole_kinds[] = { KIND_GPU_CLASS, KIND_STORAGE_CLASS };

json_t *node_host(const NodeController *controller)
{
    return json_object_iter_value(json_object_iter(informer_all(controller->local[KIND_HOST])));
}

json_t *node_find_instance(const NodeController *controller, const char *key)
{
    json_t *record = informer_get(controller->records, key);
    return json_text_is(record, PLACEMENT_HOST, controller->name) ? record : NULL;
}

json_t *node_find_local(const NodeController *controller, const json_t *object)
{
    g_autofree char *key = cluster_key(object);
    return informer_get(controller->local[object_kind(object)->id], key);
}

static void queue_records(NodeController *controller, gboolean only_untaken)
{
    const char *key;
    json_t *record;
    json_object_foreach (controller->records ? informer_all(controller->records) : NULL, key,
                         record)
        if (!only_untaken || !json_at(record, PLACEMENT_LOCAL_UID))
            sync_queue_add(controller->work, node_sync_instance, key, 0);
}

static void queue_housekeeping(NodeController *controller)
{
    sync_queue_add(controller->pulse, node_sync, "", OFFER_DELAY_MS);
    sync_queue_add(controller->work, node_confirm_boot, "", 0);
    sync_queue_add(controller->work, node_sweep, "", controller->heartbeat_ms);
}

static void node_changed(const json_t *before G_GNUC_UNUSED, const json_t *after G_GNUC_UNUSED,
                         gpointer data)
{
    NodeController *controller = data;
    sync_queue_add(controller->pulse, node_sync, "", 0);
}

static void record_changed(const json_t *before, const json_t *after, gpointer data)
{
    NodeController *controller = data;
    g_autofree char *key = cluster_key(after ? after : before);
    sync_queue_add(controller->work, node_sync_instance, key, 0);
    queue_housekeeping(controller);
}

static void referent_settled(gpointer data)
{
    NodeController *controller = data;
    queue_records(controller, FALSE);
    sync_queue_add(controller->work, node_sweep, "", BATCH_DELAY_MS);
}

static void referent_changed(const json_t *before G_GNUC_UNUSED, const json_t *after G_GNUC_UNUSED,
                             gpointer data)
{
    referent_settled(data);
}

Informer *node_watch(NodeController *controller, const json_t *object)
{
    const Kind *kind = object_kind(object);
    g_autofree char *key = object_key(object);
    Informer *informer = controller->whole[kind->id]
                             ? controller->whole[kind->id]
                             : g_hash_table_lookup(controller->watched, key);
    if (informer)
        return informer;
    g_autofree char *fields = g_strconcat("metadata.name=", object_name(object), NULL);
    informer =
        informer_new(controller->streams, controller->cluster,
                     (InformerSettings){ kind, object_namespace(object), .fields = fields,
                                         .changed = referent_changed, .settled = referent_settled,
                                         .data = controller, .fails_quietly = TRUE });
    g_hash_table_insert(controller->watched, g_steal_pointer(&key), informer);
    return informer;
}

static void forget_cluster(NodeController *controller)
{
    g_clear_pointer(&controller->node, informer_free);
    g_clear_pointer(&controller->records, informer_free);
    g_clear_pointer(&controller->name, g_free);
    lease_clear(&controller->lease);
}

/* An agent that has lost its state may come back under another name. */
static void follow_name(NodeController *controller)
{
    const char *name = object_name(node_host(controller));
    if (!name || g_strcmp0(name, controller->name) == 0)
        return;
    forget_cluster(controller);
    controller->name = g_strdup(name);
    g_autofree char *named = g_strconcat("metadata.name=", name, NULL);
    g_autofree char *placed = g_strconcat(PLACEMENT_HOST "=", name, NULL);
    controller->node =
        informer_new(controller->streams, controller->cluster,
                     (InformerSettings){ &node_kind, .fields = named, .changed = node_changed,
                                         .data = controller });
    controller->records =
        informer_new(controller->streams, controller->cluster,
                     (InformerSettings){ &kinds[KIND_INSTANCE], .fields = placed,
                                         .changed = record_changed, .data = controller });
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
    /* A cold move may be over before the record is tended. */
    if (kind == KIND_MIGRATION && !after && json_text_is(before, "spec.direction", "Outgoing") &&
        !json_at(before, "status.failure"))
        json_object_set(controller->departures, key, (json_t *)before);
    if (kind == KIND_INSTANCE || kind == KIND_MIGRATION)
        sync_queue_add(controller->work, node_sync_instance, key, BATCH_DELAY_MS);
    else if (kind != KIND_VM)
        /* A status matters only for admission. */
        queue_records(controller, !(object_is_copy(object) && before &&
                                    !json_same_at(before, after, "metadata.generation")));
    queue_housekeeping(controller);
}

static gboolean sees_both(gpointer owner)
{
    NodeController *controller = owner;
    for (size_t i = 0; i < G_N_ELEMENTS(local_kinds); i++)
        if (!informer_is_live(controller->local[local_kinds[i]]))
            return FALSE;
    follow_name(controller);
    return informer_is_live(controller->node) && informer_is_live(controller->records) &&
           node_host(controller) && json_at(node_host(controller), "status.allocatable");
}

static gboolean may_work(gpointer owner)
{
    return sees_both(owner) && node_is_registered(owner);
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
        sync_queue_new(controller, sees_both),
        sync_queue_new(controller, may_work),
        .watched = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, informer_free),
        .departures = json_object(),
        .arrivals = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(local_kinds); i++)
        controller->local[local_kinds[i]] =
            informer_new(streams, agent,
                         (InformerSettings){ &kinds[local_kinds[i]], .changed = local_changed,
                                             .data = controller });
    for (size_t i = 0; i < G_N_ELEMENTS(whole_kinds); i++)
        controller->whole[whole_kinds[i]] =
            informer_new(streams, cluster,
                         (InformerSettings){ &kinds[whole_kinds[i]], .changed = referent_changed,
                                             .settled = referent_settled, .data = controller });
    sync_queue_add(controller->pulse, node_sync, "", 0);
    sync_queue_add(controller->pulse, node_heartbeat, "", 0);
    return controller;
}

void node_controller_free(NodeController *controller)
{
    forget_cluster(controller);
    for (KindId kind = 0; kind < KIND_COUNT; kind++) {
        informer_free(controller->local[kind]);
        informer_free(controller->whole[kind]);
    }
    g_hash_table_unref(controller->watched);
    json_decref(controller->departures);
    g_hash_table_unref(controller->arrivals);
    sync_queue_free(controller->pulse);
    sync_queue_free(controller->work);
    g_free(controller);
}
