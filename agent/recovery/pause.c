/* Pauses restored objects that could start a guest twice, or delete disks due to an old spec. */
#include "agent/controllers/instance/disks.h"
#include "agent/controllers/instance/update.h"
#include "agent/recovery/recovery.h"
#include "group/goal.h"
#include "model/class_spec.h"

static void pause_object(Store *store, const json_t *object)
{
    if (!object)
        return;
    g_autoptr(json_t) paused = object_copy_with_metadata(object);
    object_annotate(paused, PAUSED_ANNOTATION, "true");
    store_put(store, paused);
}

/* Returns why the VM may be running elsewhere or with settings that the store lacks, or NULL. */
static const char *find_pause_reason(const Recovery *recovery, const json_t *vm, gboolean has_dir)
{
    gboolean has_started = json_at(vm, "status.macAddress") != NULL;
    if (json_text_is(vm, "status.phase", "Migrating"))
        return "it was being migrated, and may run on the other host";
    if (object_is_deleting(vm))
        return NULL;
    if (has_dir)
        return has_started ? NULL : "it has been started since the backup, with unknown settings";
    if (!has_started && !recovery_was_deleted(recovery, vm) &&
        (recovery_has_record(recovery, vm) || json_text_is(vm, "status.phase", "Stopped")))
        return NULL;
    return "it has no files here, so it may have been deleted or migrated since the backup";
}

/* Another VM may have this VM's claims by now. The MAC is dropped along with the IP address. */
static json_t *without_claims(const json_t *vm)
{
    json_t *copy = json_deep_copy(vm);
    json_put(copy, "status", json_pack("{s:i, s:[]}", "observedGeneration", 0, "conditions"));
    reconcile_report_paused(&(ReconcileContext){ .status = json_at(copy, "status") });
    return copy;
}

void recovery_pause_uncertain_machines(Recovery *recovery)
{
    Store *store = recovery->agent.store;
    g_autoptr(GPtrArray) machines = store_list(store, KIND_VM, NULL);
    for (guint i = 0; i < machines->len; i++) {
        json_t *vm = machines->pdata[i], *owner = recovery_find_parent(recovery, vm);
        g_autofree char *dir = config_machine_dir(recovery->agent.config, object_uid(vm));
        gboolean has_dir = g_file_test(dir, G_FILE_TEST_EXISTS);
        const char *reason = find_pause_reason(recovery, vm, has_dir);
        if (!reason)
            continue;
        g_autofree char *arguments = object_arguments(vm);
        NOTE(recovery, "%s%s paused: %s", arguments, owner ? " and its instance are" : " is",
             reason);
        g_autoptr(json_t) paused = has_dir ? json_incref(vm) : without_claims(vm);
        pause_object(store, owner);
        pause_object(store, paused);
    }
}

static void pause_rollout(Recovery *recovery, const json_t *object, const char *cause)
{
    g_autofree char *arguments = object_arguments(object);
    NOTE(recovery,
         "%s is paused: %s. Apply the current manifests, and then run: dvpnode annotate "
         "%s " PAUSED_ANNOTATION "-",
         arguments, cause, arguments);
    pause_object(recovery->agent.store, object);
}

static json_t *find_class(const Recovery *recovery, const char *name)
{
    return store_find(recovery->agent.store, KIND_INSTANCE_CLASS, NULL, name);
}

/* These fields apply to an instance immediately, and can stop or start its guest. */
static gboolean run_settings_differ(const json_t *instance, const json_t *class_spec)
{
    json_t *snapshot = json_at(instance, "status.classSnapshot");
    return snapshot && class_spec &&
           (!json_same_at(snapshot, class_spec, "virtualMachine.runPolicy") ||
            !json_same_at(snapshot, class_spec, "virtualMachine.tolerations"));
}

static gboolean was_edited(const Recovery *recovery, const json_t *group)
{
    g_autofree char *key = object_key(group);
    json_t *record = json_object_get(recovery->records, key);
    return json_same_at(record, group, "metadata.generation") &&
           !json_same_at(record, group, "spec");
}

static void check_group(Recovery *recovery, const json_t *group, const json_t *instances)
{
    GroupGoal goal = goal_read(group, find_class(recovery, group_class_name(group)));
    g_autoptr(GArray) members = goal_read_members(&goal, instances);
    gint64 remaining = 0, outdated = 0;
    for (guint i = 0; i < members->len; i++) {
        const Member *member = &g_array_index(members, Member, i);
        remaining += !member->is_deleting;
        outdated += !member->is_deleting && (member->drift == DRIFT_MACHINE ||
                                             run_settings_differ(member->data, goal.class_spec));
    }
    if (recovery_was_deleted(recovery, group))
        pause_rollout(recovery, group, "it has been deleted since the backup");
    else if (was_edited(recovery, group))
        pause_rollout(recovery, group, "it has been scaled or edited since the backup");
    else if (remaining > json_integer_at(group, "spec.replicas"))
        pause_rollout(recovery, group, "it has more instances than the backup asks for");
    else if (outdated)
        pause_rollout(recovery, group, "its instances differ from the backup's class or template");
    goal_clear(&goal);
}

static void check_instance(Recovery *recovery, const json_t *instance)
{
    json_t *class = find_class(recovery, instance_class_name(instance));
    json_t *snapshot = json_at(instance, "status.classSnapshot");
    if (!class || !snapshot || json_text_is(instance, "spec.updatePolicy", "Manual"))
        return;
    g_autoptr(json_t) spec = class_spec_of(class);
    if (run_settings_differ(instance, spec) ||
        !class_spec_differs_only_in_policy(
            snapshot, spec, instance_default_storage_class(&recovery->agent, instance)))
        pause_rollout(recovery, instance, "it differs from the backup's class");
}

static gboolean is_active(const json_t *object)
{
    return !object_is_paused(object) && !object_is_deleting(object);
}

/* The backup's spec may be outdated, and rolling back to it would delete disks. */
void recovery_pause_rollouts(Recovery *recovery)
{
    g_autoptr(GPtrArray) instances = store_list(recovery->agent.store, KIND_INSTANCE, NULL);
    g_autoptr(json_t) members = json_object();
    for (guint i = 0; i < instances->len; i++) {
        json_t *instance = instances->pdata[i], *group = recovery_find_parent(recovery, instance);
        if (group)
            json_array_append(json_ensure_array(members, object_uid(group)), instance);
        if (is_active(instance))
            check_instance(recovery, instance);
    }
    g_autoptr(GPtrArray) groups = store_list(recovery->agent.store, KIND_INSTANCE_GROUP, NULL);
    for (guint i = 0; i < groups->len; i++)
        if (is_active(groups->pdata[i]))
            check_group(recovery, groups->pdata[i], json_at(members, object_uid(groups->pdata[i])));
}
