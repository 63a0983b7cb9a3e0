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

json_t *bridge_host(const Bridge *bridge)
{
    return json_object_iter_value(json_object_iter(mirror_all(bridge->local[KIND_HOST])));
}

json_t *bridge_record(const Bridge *bridge, const char *key)
{
    json_t *record = mirror_get(bridge->records, key);
    return json_text_is(record, RECORD_HOST, bridge->name) ? record : NULL;
}

json_t *bridge_local(const Bridge *bridge, const json_t *object)
{
    g_autofree char *key = cluster_key(object);
    return mirror_get(bridge->local[object_kind(object)->id], key);
}

static void queue_records(Bridge *bridge, gboolean only_untaken)
{
    const char *key;
    json_t *record;
    json_object_foreach (bridge->records ? mirror_all(bridge->records) : NULL, key, record)
        if (!only_untaken || !json_at(record, RECORD_LOCAL_UID))
            worklist_add(bridge->work, bridge_tend_instance, key, 0);
}

static void queue_housekeeping(Bridge *bridge)
{
    worklist_add(bridge->pulse, bridge_tend_node, "", OFFER_DELAY_MS);
    worklist_add(bridge->work, bridge_confirm_boot, "", 0);
    worklist_add(bridge->work, bridge_sweep, "", bridge->heartbeat_ms);
}

static void node_changed(const json_t *before G_GNUC_UNUSED, const json_t *after G_GNUC_UNUSED,
                         gpointer data)
{
    Bridge *bridge = data;
    worklist_add(bridge->pulse, bridge_tend_node, "", 0);
}

static void record_changed(const json_t *before, const json_t *after, gpointer data)
{
    Bridge *bridge = data;
    g_autofree char *key = cluster_key(after ? after : before);
    worklist_add(bridge->work, bridge_tend_instance, key, 0);
    queue_housekeeping(bridge);
}

static void referent_settled(gpointer data)
{
    Bridge *bridge = data;
    queue_records(bridge, FALSE);
    worklist_add(bridge->work, bridge_sweep, "", BATCH_DELAY_MS);
}

static void referent_changed(const json_t *before G_GNUC_UNUSED, const json_t *after G_GNUC_UNUSED,
                             gpointer data)
{
    referent_settled(data);
}

Mirror *bridge_watch(Bridge *bridge, const json_t *object)
{
    const Kind *kind = object_kind(object);
    g_autofree char *key = object_key(object);
    Mirror *mirror = bridge->whole[kind->id] ? bridge->whole[kind->id]
                                             : g_hash_table_lookup(bridge->watched, key);
    if (mirror)
        return mirror;
    g_autofree char *fields = g_strconcat("metadata.name=", object_name(object), NULL);
    mirror = mirror_new(bridge->streams, bridge->cluster,
                        (MirrorSettings){ kind, object_namespace(object), .fields = fields,
                                          .changed = referent_changed, .settled = referent_settled,
                                          .data = bridge, .fails_quietly = TRUE });
    g_hash_table_insert(bridge->watched, g_steal_pointer(&key), mirror);
    return mirror;
}

static void forget_cluster(Bridge *bridge)
{
    g_clear_pointer(&bridge->node, mirror_free);
    g_clear_pointer(&bridge->records, mirror_free);
    g_clear_pointer(&bridge->name, g_free);
    lease_clear(&bridge->lease);
}

/* An agent that has lost its state may come back under another name. */
static void follow_name(Bridge *bridge)
{
    const char *name = object_name(bridge_host(bridge));
    if (!name || g_strcmp0(name, bridge->name) == 0)
        return;
    forget_cluster(bridge);
    bridge->name = g_strdup(name);
    g_autofree char *named = g_strconcat("metadata.name=", name, NULL);
    g_autofree char *placed = g_strconcat(RECORD_HOST "=", name, NULL);
    bridge->node = mirror_new(
        bridge->streams, bridge->cluster,
        (MirrorSettings){ &node_kind, .fields = named, .changed = node_changed, .data = bridge });
    bridge->records = mirror_new(bridge->streams, bridge->cluster,
                                 (MirrorSettings){ &kinds[KIND_INSTANCE], .fields = placed,
                                                   .changed = record_changed, .data = bridge });
    bridge->lease = (Lease){ bridge->cluster, NODE_LEASE_NAMESPACE, bridge->name, bridge->name,
                             (int)(LEASE_HEARTBEATS * bridge->heartbeat_ms / 1000) };
}

static void local_changed(const json_t *before, const json_t *after, gpointer data)
{
    Bridge *bridge = data;
    const json_t *object = after ? after : before;
    KindId kind = object_kind(object)->id;
    g_autofree char *key = kind == KIND_MIGRATION
                               ? cluster_key_for(json_text_at(object, "spec.namespace"),
                                                 json_text_at(object, "spec.virtualMachineName"))
                               : cluster_key(object);
    /* A cold move may be over before the record is tended. */
    if (kind == KIND_MIGRATION && !after && json_text_is(before, "spec.direction", "Outgoing") &&
        !json_at(before, "status.failure"))
        json_object_set(bridge->departures, key, (json_t *)before);
    if (kind == KIND_INSTANCE || kind == KIND_MIGRATION)
        worklist_add(bridge->work, bridge_tend_instance, key, BATCH_DELAY_MS);
    else if (kind != KIND_VM)
        /* A status matters only for admission. */
        queue_records(bridge, !(object_is_copy(object) && before &&
                                !json_same_at(before, after, "metadata.generation")));
    queue_housekeeping(bridge);
}

static gboolean sees_both(gpointer owner)
{
    Bridge *bridge = owner;
    for (size_t i = 0; i < G_N_ELEMENTS(local_kinds); i++)
        if (!mirror_is_live(bridge->local[local_kinds[i]]))
            return FALSE;
    follow_name(bridge);
    return mirror_is_live(bridge->node) && mirror_is_live(bridge->records) && bridge_host(bridge) &&
           json_at(bridge_host(bridge), "status.allocatable");
}

static gboolean may_work(gpointer owner)
{
    return sees_both(owner) && bridge_is_registered(owner);
}

Bridge *bridge_new(Streams *streams, Remote *cluster, Remote *agent, gint64 heartbeat_ms)
{
    Bridge *bridge = g_new(Bridge, 1);
    *bridge = (Bridge){
        streams,
        cluster,
        agent,
        heartbeat_ms,
        worklist_new(bridge, sees_both),
        worklist_new(bridge, may_work),
        .watched = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, mirror_free),
        .departures = json_object(),
        .arrivals = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(local_kinds); i++)
        bridge->local[local_kinds[i]] = mirror_new(
            streams, agent,
            (MirrorSettings){ &kinds[local_kinds[i]], .changed = local_changed, .data = bridge });
    for (size_t i = 0; i < G_N_ELEMENTS(whole_kinds); i++)
        bridge->whole[whole_kinds[i]] =
            mirror_new(streams, cluster,
                       (MirrorSettings){ &kinds[whole_kinds[i]], .changed = referent_changed,
                                         .settled = referent_settled, .data = bridge });
    worklist_add(bridge->pulse, bridge_tend_node, "", 0);
    worklist_add(bridge->pulse, bridge_beat, "", 0);
    return bridge;
}

void bridge_free(Bridge *bridge)
{
    forget_cluster(bridge);
    for (KindId kind = 0; kind < KIND_COUNT; kind++) {
        mirror_free(bridge->local[kind]);
        mirror_free(bridge->whole[kind]);
    }
    g_hash_table_unref(bridge->watched);
    json_decref(bridge->departures);
    g_hash_table_unref(bridge->arrivals);
    worklist_free(bridge->pulse);
    worklist_free(bridge->work);
    g_free(bridge);
}
