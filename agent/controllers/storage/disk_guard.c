#include "agent/controllers/storage/disk_guard.h"

#include "agent/runtime/events.h"
#include "agent/runtime/reconcile.h"
#include "base/error.h"
#include "base/text.h"
#include "model/annotations.h"
#include "model/expand.h"

static gboolean is_live_instance(const json_t *object)
{
    return object_kind(object) == &kinds[KIND_INSTANCE] && !object_is_deleting(object);
}

/* An instance holds the disks in its status.disks, whatever their owner references say. */
static json_t *find_holder(const Agent *agent, const json_t *disk)
{
    g_autofree char *key = object_key(disk);
    g_autoptr(GPtrArray) holders = list_holders(agent, key);
    for (guint i = 0; i < holders->len; i++)
        if (is_live_instance(holders->pdata[i]))
            return holders->pdata[i];
    return NULL;
}

json_t *disk_guard_find_instance(const Agent *agent, const json_t *object)
{
    if (object_kind(object)->id != KIND_DISK)
        return NULL;
    json_t *holder = find_holder(agent, object), *reference;
    if (holder)
        return holder;
    size_t i;
    json_array_foreach (json_at(object, "metadata.ownerReferences"), i, reference) {
        json_t *owner = store_find(agent->store, KIND_INSTANCE, object_namespace(object),
                                   json_text_at(reference, "name"));
        if (is_live_instance(owner) && object_is_owned_by(object, owner))
            return owner;
    }
    return NULL;
}

static gboolean is_in_class(const json_t *instance, const json_t *disk)
{
    json_t *snapshot = json_at(instance, "status.classSnapshot");
    g_autoptr(json_t) children = snapshot ? expand_instance(snapshot, instance) : NULL;
    return object_find_in(children, KIND_DISK, object_name(disk)) != NULL;
}

gboolean disk_guard_check_deletion(const Agent *agent, const json_t *object, GError **error)
{
    json_t *instance = object_is_deleting(object) ? NULL : disk_guard_find_instance(agent, object);
    if (!instance)
        return TRUE;
    g_autofree char *arguments = object_arguments(object);
    if (is_in_class(instance, object))
        return fail(error, ERROR_FORBIDDEN,
                    "virtualdisk/%s belongs to dvpinstance/%s, which uses it. It is deleted with "
                    "the instance. To delete an etcd or additional disk alone, first remove it "
                    "from the class %s",
                    object_name(object), object_name(instance),
                    json_text_at(instance, "spec.instanceClassName"));
    return !object_is_owned_by(object, instance) ||
           text_is_true(object_annotation(object, DISCARD_ANNOTATION)) ||
           fail(error, ERROR_FORBIDDEN,
                "virtualdisk/%s belongs to dvpinstance/%s, which keeps it though its class does "
                "not list it. If its data is no longer needed, run this and delete it again: "
                "dvpnode annotate %s " DISCARD_ANNOTATION "=true",
                object_name(object), object_name(instance), arguments);
}

void disk_guard_release(Agent *agent, const json_t *object)
{
    json_t *holder = object_kind(object)->id == KIND_DISK ? find_holder(agent, object) : NULL;
    if (!holder || is_in_class(holder, object))
        return;
    g_autoptr(json_t) instance = json_deep_copy(holder);
    json_array_remove_text(json_at(instance, "status.disks"), object_name(object));
    store_put(agent->store, instance);
}

json_t *disk_guard_cancel_deletion(Agent *agent, const json_t *object)
{
    json_t *holder = find_holder(agent, object);
    if (!holder || json_at(object, "status.discarded"))
        return NULL;
    g_autoptr(json_t) disk = object_copy_with_metadata(object);
    json_put(disk, "metadata.deletionTimestamp", NULL);
    object_annotate(disk, DISCARD_ANNOTATION, NULL);
    store_put(agent->store, disk);
    g_autofree char *message = g_strdup_printf(
        "its deletion is cancelled, because it is a disk of dvpinstance/%s", object_name(holder));
    events_record(agent, disk, TRUE, "DeletionCancelled", message);
    return disk;
}
