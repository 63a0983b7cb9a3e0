/* Pauses restored objects that could start a guest twice, or delete disks due to an old spec. */
#include "agent/controllers/instance/disks.h"
#include "agent/recovery/recovery.h"
#include "group/goal.h"
#include "model/class_spec.h"
#include "vm/power.h"

static void pause_object(Store *store, AnyObject any)
{
    if (!any.object)
        return;
    g_autoptr(Object) paused = object_copy(any);
    object_annotate(paused, PAUSED_ANNOTATION, "true");
    store_put(store, paused);
}

/* Returns why the VM may be running elsewhere or with settings that the store lacks, or NULL. */
static const char *find_pause_reason(const Recovery *recovery, const Vm *vm, gboolean has_dir)
{
    gboolean has_started = vm_is_provisioned(vm);
    if (vm->status.phase == PHASE_MIGRATING)
        return "it was being migrated, and may run on the other host";
    if (object_is_deleting(vm))
        return NULL;
    if (has_dir)
        return has_started ? NULL : "it has been started since the backup, with unknown settings";
    if (!has_started && !recovery_was_deleted(recovery, vm) &&
        (recovery_has_record(recovery, vm) || vm->status.phase == PHASE_STOPPED))
        return NULL;
    return "it has no files here, so it may have been deleted or migrated since the backup";
}

/* Another VM may have this VM's claims by now. The MAC is dropped along with the IP address. */
static Object *without_claims(const Vm *vm)
{
    Object *copy = object_copy(vm);
    typed_clear(&as_vm(copy)->status);
    reconcile_report_paused(&(ReconcileContext){ .object = copy });
    return copy;
}

void recovery_pause_uncertain_machines(Recovery *recovery)
{
    Store *store = recovery->runtime.store;
    g_autoptr(GPtrArray) machines = store_list(store, KIND_VM, NULL);
    for (guint i = 0; i < machines->len; i++) {
        const Vm *vm = machines->pdata[i];
        const Object *owner = recovery_find_parent(recovery, vm);
        g_autofree char *dir = config_machine_dir(recovery->runtime.config, object_uid(vm));
        gboolean has_dir = g_file_test(dir, G_FILE_TEST_EXISTS);
        const char *reason = find_pause_reason(recovery, vm, has_dir);
        if (!reason)
            continue;
        g_autofree char *arguments = object_arguments(vm);
        NOTE(recovery, "%s%s paused: %s", arguments, owner ? " and its instance are" : " is",
             reason);
        g_autoptr(Object) paused = has_dir ? object_ref(vm) : without_claims(vm);
        pause_object(store, owner);
        pause_object(store, paused);
    }
}

static void pause_rollout(Recovery *recovery, AnyObject any, const char *cause)
{
    g_autofree char *arguments = object_arguments(any);
    NOTE(recovery,
         "%s is paused: %s. Apply the current manifests, and then run: dvpnode annotate "
         "%s " PAUSED_ANNOTATION "-",
         arguments, cause, arguments);
    pause_object(recovery->runtime.store, any);
}

static const InstanceClass *find_class(const Recovery *recovery, const char *name)
{
    return as_instance_class(store_find(recovery->runtime.store, KIND_INSTANCE_CLASS, NULL, name));
}

/* These fields apply to an instance immediately, and can stop or start its guest. */
static gboolean run_settings_differ(const Instance *instance, const InstanceClassSpec *class_spec)
{
    const InstanceClassSpec *snapshot = &instance->status.class_snapshot;
    return typed_is_set(snapshot) && class_spec &&
           (snapshot->virtual_machine.run_policy != class_spec->virtual_machine.run_policy ||
            !typed_equal(&snapshot->virtual_machine.tolerations,
                         &class_spec->virtual_machine.tolerations));
}

static gboolean was_edited(const Recovery *recovery, const InstanceGroup *group)
{
    g_autofree char *key = object_key(group);
    const InstanceGroup *record = g_hash_table_lookup(recovery->records, key);
    return record && record->metadata.generation == group->metadata.generation &&
           !object_same_spec(record, group);
}

static void check_group(Recovery *recovery, const InstanceGroup *group, const GPtrArray *instances)
{
    GroupGoal goal = goal_read(group, find_class(recovery, group_class_name(group)));
    g_autoptr(GArray) members = goal_read_members(&goal, instances);
    gint64 remaining = 0, outdated = 0;
    for (guint i = 0; i < members->len; i++) {
        const Member *member = &g_array_index(members, Member, i);
        remaining += !member->is_deleting;
        outdated +=
            !member->is_deleting && (member->drift == DRIFT_MACHINE ||
                                     run_settings_differ(member->instance, goal.class_spec));
    }
    if (recovery_was_deleted(recovery, group))
        pause_rollout(recovery, group, "it has been deleted since the backup");
    else if (was_edited(recovery, group))
        pause_rollout(recovery, group, "it has been scaled or edited since the backup");
    else if (remaining > group->spec.replicas)
        pause_rollout(recovery, group, "it has more instances than the backup asks for");
    else if (outdated)
        pause_rollout(recovery, group, "its instances differ from the backup's class or template");
    goal_clear(&goal);
}

static void check_instance(Recovery *recovery, const Instance *instance)
{
    const InstanceClass *class = find_class(recovery, instance->spec.instance_class_name);
    const InstanceClassSpec *snapshot = &instance->status.class_snapshot;
    if (!class || !typed_is_set(snapshot) || instance->spec.update_policy == UPDATE_POLICY_MANUAL)
        return;
    g_autoptr(InstanceClassSpec) spec = class_spec_of(class);
    if (run_settings_differ(instance, spec) ||
        !class_spec_differs_only_in_policy(
            snapshot, spec, instance_default_storage_class(&recovery->runtime, instance)))
        pause_rollout(recovery, instance, "it differs from the backup's class");
}

static gboolean is_active(AnyObject any)
{
    return !object_is_paused(any) && !object_is_deleting(any);
}

/* The backup's spec may be outdated, and rolling back to it would delete disks. */
void recovery_pause_rollouts(Recovery *recovery)
{
    g_autoptr(GPtrArray) instances = store_list(recovery->runtime.store, KIND_INSTANCE, NULL);
    g_autoptr(GHashTable) members =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < instances->len; i++) {
        const Instance *instance = instances->pdata[i];
        const char *group_uid = object_uid(recovery_find_parent(recovery, instance));
        if (group_uid && !g_hash_table_contains(members, group_uid))
            g_hash_table_insert(members, g_strdup(group_uid), g_ptr_array_new());
        if (group_uid)
            g_ptr_array_add(g_hash_table_lookup(members, group_uid), instances->pdata[i]);
        if (is_active(instance))
            check_instance(recovery, instance);
    }
    g_autoptr(GPtrArray) groups = store_list(recovery->runtime.store, KIND_INSTANCE_GROUP, NULL);
    for (guint i = 0; i < groups->len; i++)
        if (is_active(groups->pdata[i]))
            check_group(recovery, groups->pdata[i],
                        g_hash_table_lookup(members, object_uid(groups->pdata[i])));
}
