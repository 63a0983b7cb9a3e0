#include "cluster/node/controller.h"

#include "base/text.h"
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

const Host *node_host(const NodeController *controller)
{
    const GList *first = informer_all(controller->local[KIND_HOST]);
    return first ? first->data : NULL;
}

const Instance *node_find_instance(const NodeController *controller, const char *key)
{
    const Instance *instance = as_instance(informer_get(controller->instances, key));
    return instance && text_equal(instance->status.host, controller->name) ? instance : NULL;
}

const Object *node_find_local(const NodeController *controller, AnyObject any)
{
    g_autofree char *key = cluster_key(any);
    return informer_get(controller->local[any.object->kind->id], key);
}

static void enqueue_instances(NodeController *controller, gboolean only_unadmitted)
{
    for (GList *each = informer_all(controller->instances); each; each = each->next) {
        const Instance *instance = each->data;
        if (only_unadmitted && instance->status.placement.local_uid)
            continue;
        g_autofree char *key = cluster_key(instance);
        queue_add(controller->queue, node_sync_instance, key, 0);
    }
}

static void enqueue_housekeeping(NodeController *controller)
{
    queue_add(controller->node_queue, node_sync, "", NODE_SYNC_DELAY_MS);
    queue_add(controller->queue, node_confirm_boot, "", 0);
    queue_add(controller->queue, node_sweep, "", controller->heartbeat_ms);
}

static void schedule_check(gpointer data)
{
    NodeController *controller = data;
    timer_set(controller->check_timer, 0);
}

static void node_changed(const Object *before G_GNUC_UNUSED, const Object *after G_GNUC_UNUSED,
                         gpointer data)
{
    NodeController *controller = data;
    queue_add(controller->node_queue, node_sync, "", 0);
    schedule_check(controller);
}

static void instance_changed(const Object *before, const Object *after, gpointer data)
{
    NodeController *controller = data;
    g_autofree char *key = cluster_key(after ? after : before);
    queue_add(controller->queue, node_sync_instance, key, 0);
    enqueue_housekeeping(controller);
}

static void referent_listed(gpointer data)
{
    NodeController *controller = data;
    enqueue_instances(controller, FALSE);
    queue_add(controller->queue, node_sweep, "", BATCH_DELAY_MS);
}

static void referent_changed(const Object *before G_GNUC_UNUSED, const Object *after G_GNUC_UNUSED,
                             gpointer data)
{
    referent_listed(data);
}

Informer *node_watch(NodeController *controller, const Object *object)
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
    g_clear_pointer(&controller->lease, lease_free);
    g_clear_pointer(&controller->name, g_free);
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
                                         .list_done = schedule_check, .data = controller });
    controller->instances = informer_new(
        controller->streams, controller->cluster,
        (InformerSettings){ &kinds[KIND_INSTANCE], .fields = by_host, .changed = instance_changed,
                            .list_done = schedule_check, .data = controller });
    controller->lease = lease_new((LeaseSettings){
        controller->lease_remote, NODE_LEASE_NAMESPACE, controller->name, controller->name,
        (int)(LEASE_HEARTBEATS * controller->heartbeat_ms / 1000), controller->heartbeat_ms });
}

static void local_changed(const Object *before, const Object *after, gpointer data)
{
    NodeController *controller = data;
    const Object *object = after ? after : before;
    KindId kind = object->kind->id;
    const Migration *migration = kind == KIND_MIGRATION ? as_migration(object) : NULL;
    g_autofree char *key =
        migration ? cluster_key_for(migration->spec.namespace, migration->spec.virtual_machine_name)
                  : cluster_key(object);
    /* A cold migration may finish before the instance is synced. */
    if (migration && !after && migration->spec.direction == MIGRATION_DIRECTION_OUTGOING &&
        !typed_is_set(&migration->status.failure))
        g_hash_table_insert(controller->completed_outgoing, g_strdup(key), object_ref(migration));
    gboolean is_edited =
        before && before->metadata.generation != OR_EMPTY(after)->metadata.generation;
    if (kind == KIND_INSTANCE || migration)
        queue_add(controller->queue, node_sync_instance, key, BATCH_DELAY_MS);
    else if (kind != KIND_VM)
        /* A status change matters only to the instances that await admission. */
        enqueue_instances(controller, !(object_is_copy(object) && is_edited));
    if (kind == KIND_HOST)
        schedule_check(controller);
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
           node_host(controller) && node_host(controller)->status.allocatable.len;
}

static gboolean can_sync(gpointer owner)
{
    return caches_are_live(owner) && node_is_registered(owner);
}

/* A host that cannot sync stops renewing its Lease, so that its Node is marked unreachable. */
static void check_caches(gpointer data)
{
    NodeController *controller = data;
    gboolean is_ready = can_sync(controller);
    if (controller->lease)
        lease_set_active(controller->lease, is_ready,
                         informer_get(controller->node, controller->name));
    queue_wake(controller->node_queue);
    queue_wake(controller->queue);
}

NodeController *node_controller_new(Streams *streams, Remote *cluster, Remote *agent,
                                    gint64 heartbeat_ms)
{
    NodeController *controller = g_new(NodeController, 1);
    *controller = (NodeController){
        streams,
        cluster,
        agent,
        remote_new(cluster->endpoint),
        heartbeat_ms,
        queue_new((QueueSettings){ controller, caches_are_live }),
        queue_new((QueueSettings){ controller, can_sync }),
        timer_new(check_caches, controller),
        .watched = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, informer_free),
        .completed_outgoing = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, object_unref),
        .claimed_incoming = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(local_kinds); i++)
        controller->local[local_kinds[i]] =
            informer_new(streams, agent,
                         (InformerSettings){ &kinds[local_kinds[i]], .changed = local_changed,
                                             .list_done = schedule_check, .data = controller });
    for (size_t i = 0; i < G_N_ELEMENTS(always_copied_kinds); i++)
        controller->always_copied[always_copied_kinds[i]] = informer_new(
            streams, cluster,
            (InformerSettings){ &kinds[always_copied_kinds[i]], .changed = referent_changed,
                                .list_done = referent_listed, .data = controller });
    queue_add(controller->node_queue, node_sync, "", 0);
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
    g_hash_table_unref(controller->completed_outgoing);
    g_hash_table_unref(controller->claimed_incoming);
    queue_free(controller->node_queue);
    queue_free(controller->queue);
    timer_free(controller->check_timer);
    remote_free(controller->lease_remote);
    g_free(controller);
}
