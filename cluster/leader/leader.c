#include "cluster/leader/leader.h"

#include "base/error.h"
#include "base/text.h"
#include "cluster/objects/instance.h"
#include "cluster/objects/pod.h"
#include "group/goal.h"
#include "model/membership.h"
#include "model/sizing.h"

enum {
    /* Syncing a group reads all its instances, so their changes are batched. */
    GROUP_DELAY_MS = 100,
};

static const char *group_uid_of(const Object *instance)
{
    return OR_EMPTY(membership_owner(instance))->uid;
}

static void enqueue(Leader *leader, SyncFunc sync_func, AnyObject any)
{
    g_autofree char *key = cluster_key(any);
    queue_add(leader->queue, sync_func, key, 0);
}

static void enqueue_group_of(Leader *leader, const Object *instance)
{
    const char *name = instance ? OR_EMPTY(membership_owner(instance))->name : NULL;
    g_autofree char *key = name ? cluster_key_for(object_namespace(instance), name) : NULL;
    if (key)
        queue_add(leader->queue, leader_sync_group, key, GROUP_DELAY_MS);
}

static void instance_changed(const Object *before, const Object *after, gpointer data)
{
    Leader *leader = data;
    enqueue(leader, leader_sync_instance, after ? after : before);
    enqueue_group_of(leader, before);
    enqueue_group_of(leader, after);
}

static void group_changed(const Object *before G_GNUC_UNUSED, const Object *after, gpointer data)
{
    Leader *leader = data;
    g_autofree char *key = after ? cluster_key(after) : NULL;
    if (key)
        queue_add(leader->queue, leader_sync_group, key, GROUP_DELAY_MS);
}

static void pod_changed(const Object *before, const Object *after, gpointer data)
{
    Leader *leader = data;
    const char *key = pod_instance_key(after ? after : before);
    if (key)
        queue_add(leader->queue, leader_sync_instance, key, 0);
}

static void class_changed(const Object *before, const Object *after, gpointer data)
{
    Leader *leader = data;
    if (!leader->has_started)
        return;
    /* A VirtualMachineClass may affect any of them. */
    const Object *class = after ? after : before;
    const char *name = class->kind->id == KIND_INSTANCE_CLASS ? object_name(class) : NULL;
    for (GList *each = informer_all(leader->instances); each; each = each->next)
        if (!name || text_equal(as_instance(each->data)->spec.instance_class_name, name))
            enqueue(leader, leader_sync_instance, each->data);
    for (GList *each = informer_all(leader->groups); each; each = each->next)
        if (!name || text_equal(group_class_name(each->data), name))
            enqueue(leader, leader_sync_group, each->data);
}

static void update_orphans(Leader *leader, const Object *node, gboolean are_present)
{
    const char *list = object_annotation(node, ORPHANS_ANNOTATION);
    g_auto(GStrv) keys = g_strsplit(list ? list : "", ",", 0);
    for (char **key = keys; *key; key++) {
        if (are_present)
            g_hash_table_insert(leader->orphans, g_strdup(*key), g_strdup(object_name(node)));
        else if (g_strcmp0(g_hash_table_lookup(leader->orphans, *key), object_name(node)) == 0)
            g_hash_table_remove(leader->orphans, *key);
        queue_add(leader->queue, leader_sync_instance, *key, 0);
    }
}

static void node_changed(const Object *before, const Object *after, gpointer data)
{
    Leader *leader = data;
    update_orphans(leader, before, FALSE);
    update_orphans(leader, after, TRUE);
    const Node *old = as_node(before), *new = as_node(after);
    if (!leader->has_started ||
        (old && new &&node_is_unresponsive(old) == node_is_unresponsive(new) &&
         typed_equal(&old->spec, &new->spec)))
        return;
    for (GList *each = informer_all(leader->instances); each; each = each->next)
        if (text_equal(as_instance(each->data)->status.host, object_name(after ? after : before)))
            enqueue(leader, leader_sync_instance, each->data);
}

static gboolean can_sync(gpointer owner)
{
    Leader *leader = owner;
    gboolean is_ready = remote_may_write(leader->cluster) && informer_is_live(leader->instances) &&
                        informer_is_live(leader->groups) && informer_is_live(leader->classes) &&
                        informer_is_live(leader->vm_classes) && informer_is_live(leader->nodes) &&
                        informer_is_live(leader->pods);
    leader->has_started |= is_ready;
    return is_ready;
}

static void list_done(gpointer data)
{
    queue_wake(((Leader *)data)->queue);
}

static Informer *watch(Leader *leader, Streams *streams, InformerSettings settings)
{
    settings.list_done = list_done;
    settings.data = leader;
    return informer_new(streams, leader->cluster, settings);
}

Leader *leader_new(Streams *streams, Remote *cluster, gint64 heartbeat_ms)
{
    Leader *leader = g_new(Leader, 1);
    *leader = (Leader){
        .cluster = cluster,
        .queue = queue_new((QueueSettings){ leader, can_sync }),
        .heartbeat_ms = heartbeat_ms,
        .orphans = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
    };
    // clang-format off
    leader->instances = watch(leader, streams, (InformerSettings){
        &kinds[KIND_INSTANCE], .changed = instance_changed, .index_func = group_uid_of });
    leader->groups = watch(leader, streams, (InformerSettings){
        &kinds[KIND_INSTANCE_GROUP], .changed = group_changed });
    leader->classes = watch(leader, streams, (InformerSettings){
        &kinds[KIND_INSTANCE_CLASS], .changed = class_changed });
    leader->vm_classes = watch(leader, streams, (InformerSettings){
        &kinds[KIND_VM_CLASS], .changed = class_changed });
    leader->nodes = watch(leader, streams, (InformerSettings){
        &node_kind, .labels = HOST_KEY, .changed = node_changed });
    leader->pods = watch(leader, streams, (InformerSettings){
        &pod_kind, SYSTEM_NAMESPACE, .changed = pod_changed, .index_func = pod_instance_key,
        .trim = pod_trim });
    // clang-format on
    return leader;
}

void leader_free(Leader *leader)
{
    informer_free(leader->instances);
    informer_free(leader->groups);
    informer_free(leader->classes);
    informer_free(leader->vm_classes);
    informer_free(leader->nodes);
    informer_free(leader->pods);
    queue_free(leader->queue);
    g_hash_table_unref(leader->orphans);
    g_free(leader);
}

gboolean leader_find_classes(const Leader *leader, const char *name, InstanceClass **class,
                             VmClass **vm_class, GError **error)
{
    const Object *stored = informer_get(leader->classes, name);
    if (!stored)
        return fail(error, ERROR_NOT_FOUND, "dvpinstanceclass/%s does not exist in the cluster",
                    name);
    *class = as_instance_class(cluster_object_normalize(stored, error));
    if (!*class)
        return FALSE;
    stored = informer_get(leader->vm_classes, sizing_class_name(*class));
    *vm_class = stored ? as_vm_class(cluster_object_normalize(stored, error)) : NULL;
    if (stored && !*vm_class)
        return FALSE;
    g_autofree char *mismatch = sizing_mismatch(*class, *vm_class);
    return !mismatch || fail(error, ERROR_INVALID, "dvpinstanceclass/%s: %s", name, mismatch);
}
