#include "agent/controllers/storage/disk_users.h"

#include "agent/runtime/reconcile.h"

GPtrArray *disk_list_machines(const Runtime *runtime, const Volume *disk)
{
    g_autofree char *key = object_key(disk);
    GPtrArray *holders = list_holders(runtime, key);
    for (guint i = holders->len; i-- > 0;)
        if (object_kind(holders->pdata[i])->id != KIND_VM)
            g_ptr_array_remove_index(holders, i);
    return holders;
}

const Vm *disk_find_writer(const Runtime *runtime, const Volume *disk)
{
    g_autoptr(GPtrArray) machines = disk_list_machines(runtime, disk);
    const Vm *vm = machines->len ? machines->pdata[0] : NULL;
    const VmStatus *status = &OR_EMPTY(vm)->status;
    /* A long copy must not slip in between a crash and the next start. */
    gboolean will_restart =
        status->summary.state == REASON_START_DELAYED && typed_is_set(&status->last_stop);
    return typed_is_set(&status->run) || will_restart ? vm : NULL;
}

const Object *disk_find_other_user(const Runtime *runtime, const Volume *disk, const Vm *vm)
{
    g_autofree char *key = object_key(disk);
    g_autoptr(GPtrArray) holders = list_holders(runtime, key);
    for (guint i = 0; i < holders->len; i++) {
        const Object *holder = holders->pdata[i];
        KindId kind = object_kind(holder)->id;
        /* Only the instance's own VM may use an instance's disk. */
        if (kind == KIND_ATTACHMENT || (kind == KIND_INSTANCE && !object_is_owned_by(vm, holder)) ||
            (kind == KIND_VM && !g_str_equal(object_uid(holder), object_uid(vm))))
            return holder;
    }
    return NULL;
}

char *disk_reading_target(const char *disk_key)
{
    return g_strconcat("reading/", disk_key, NULL);
}

const Volume *disk_find_reader(const Runtime *runtime, const Volume *disk)
{
    if (object_kind(disk) != &kinds[KIND_DISK])
        return NULL;
    g_autofree char *key = object_key(disk);
    g_autofree char *target = disk_reading_target(key);
    return as_volume(first_holder(runtime, target));
}
