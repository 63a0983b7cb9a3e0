#include "agent/controllers/storage/disk_guard.h"

#include "agent/runtime/events.h"
#include "agent/runtime/reconcile.h"
#include "base/error.h"
#include "base/text.h"
#include "model/annotations.h"
#include "model/expand.h"

static gboolean is_live_instance(const Object *object)
{
    return object_kind(object) == &kinds[KIND_INSTANCE] && !object_is_deleting(object);
}

/* An instance holds the disks in its status.disks, whatever their owner references say. */
static const Instance *find_holder(const Runtime *runtime, AnyObject disk)
{
    g_autofree char *key = object_key(disk);
    g_autoptr(GPtrArray) holders = list_holders(runtime, key);
    for (guint i = 0; i < holders->len; i++)
        if (is_live_instance(holders->pdata[i]))
            return holders->pdata[i];
    return NULL;
}

const Instance *disk_guard_find_instance(const Runtime *runtime, AnyObject any)
{
    if (object_kind(any)->id != KIND_DISK)
        return NULL;
    const Instance *holder = find_holder(runtime, any);
    if (holder)
        return holder;
    list_foreach (reference, &any.object->metadata.owner_references) {
        const Object *owner =
            store_find(runtime->store, KIND_INSTANCE, object_namespace(any), reference->name);
        if (is_live_instance(owner) && object_is_owned_by(any, owner))
            return as_instance(owner);
    }
    return NULL;
}

static gboolean is_in_class(const Instance *instance, AnyObject disk)
{
    const InstanceClassSpec *snapshot = &instance->status.class_snapshot;
    g_autoptr(GPtrArray) children =
        typed_is_set(snapshot) ? expand_instance(snapshot, instance) : NULL;
    return object_find_in(children, KIND_DISK, object_name(disk)) != NULL;
}

gboolean disk_guard_check_deletion(const Runtime *runtime, AnyObject any, GError **error)
{
    const Object *object = any.object;
    const Instance *instance =
        object_is_deleting(object) ? NULL : disk_guard_find_instance(runtime, object);
    if (!instance)
        return TRUE;
    g_autofree char *arguments = object_arguments(object);
    if (is_in_class(instance, object))
        return fail(error, ERROR_FORBIDDEN,
                    "virtualdisk/%s belongs to dvpinstance/%s, which uses it. It is deleted with "
                    "the instance. To delete an etcd or additional disk alone, first remove it "
                    "from the class %s",
                    object_name(object), object_name(instance), instance->spec.instance_class_name);
    return !object_is_owned_by(object, instance) ||
           text_is_true(object_annotation(object, DISCARD_ANNOTATION)) ||
           fail(error, ERROR_FORBIDDEN,
                "virtualdisk/%s belongs to dvpinstance/%s, which keeps it though its class does "
                "not list it. If its data is no longer needed, run this and delete it again: "
                "dvpnode annotate %s " DISCARD_ANNOTATION "=true",
                object_name(object), object_name(instance), arguments);
}

void disk_guard_release(Runtime *runtime, AnyObject any)
{
    const Instance *holder = object_kind(any)->id == KIND_DISK ? find_holder(runtime, any) : NULL;
    if (!holder || is_in_class(holder, any))
        return;
    g_autoptr(Instance) instance = as_instance(object_copy(holder));
    texts_remove(&instance->status.disks, object_name(any));
    store_put(runtime->store, instance);
}

const Object *disk_guard_cancel_deletion(Runtime *runtime, const Volume *disk)
{
    const Instance *holder = find_holder(runtime, disk);
    if (!holder || disk->status.discarded)
        return NULL;
    g_autoptr(Object) updated = object_copy(disk);
    text_set(&updated->metadata.deletion_timestamp, NULL);
    object_annotate(updated, DISCARD_ANNOTATION, NULL);
    store_put(runtime->store, updated);
    g_autofree char *message = g_strdup_printf(
        "its deletion is cancelled, because it is a disk of dvpinstance/%s", object_name(holder));
    events_record(runtime, updated, TRUE, "DeletionCancelled", message);
    return updated;
}
