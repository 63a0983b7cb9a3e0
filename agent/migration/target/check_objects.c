/* Converts the offered objects to the form that this host stores: only durable status is kept. */
#include "agent/controllers/storage/volume.h"
#include "agent/migration/protocol/blockers.h"
#include "agent/migration/source/offer.h"
#include "agent/migration/target/check.h"
#include "agent/runtime/admission.h"
#include "agent/runtime/lock.h"
#include "model/membership.h"
#include "model/sizing.h"
#include "model/userdata.h"

// clang-format off
static const char *const *const kept_fields[KIND_COUNT] = {
    [KIND_VM] = (const char *const[]){
        "macAddress", "machineType", "firmware.bootloader", "firmware.loader",
        "firmware.nvramTemplate", "blockDeviceRefs", "acceptedSize", "priority", "priorityClassName",
        "preemptionPolicy", "autoscaledFraction", "lastStop.reason", "lastStop.message",
        "lastStop.time", "hold.state", "hold.runPolicy", FIRST_USER_DATA, NULL },
    [KIND_INSTANCE] = (const char *const[]){ "classSnapshot", "disks", "updating", "providerID", "restart.order", FIRST_USER_DATA, NULL },
    [KIND_DISK] = (const char *const[]){
        "capacity", "storageClassName", "format", "preallocated", "limits", "limitsPending",
        "retained", "progress", NULL },
    [KIND_ATTACHMENT] = (const char *const[]){ "slot", NULL },
    [KIND_IMAGE] = (const char *const[]){ "format", "cdrom", "size", "progress", NULL },
    [KIND_CLUSTER_IMAGE] = (const char *const[]){ "format", "cdrom", "size", "progress", NULL },
    [KIND_VM_CLASS] = (const char *const[]){ "cpuFeatures.enabled", NULL },
};
// clang-format on

static void keep_fields(json_t *object, const json_t *offered, const char *const *fields)
{
    for (const char *const *field = fields; field && *field; field++)
        if (json_at(json_at(offered, "status"), *field))
            json_put(json_at(object, "status"), *field,
                     json_deep_copy(json_at(json_at(offered, "status"), *field)));
}

json_t *incoming_check_find(const IncomingCheck *check, const Agent *agent, KindId kind,
                            const char *name)
{
    json_t *found = object_find_in(check->objects, kind, name);
    if (!found)
        found = object_find_in(check->dependencies, kind, name);
    return found ? found : store_find(agent->store, kind, object_namespace(check->vm), name);
}

/* Adds a Busy blocker, and returns TRUE, if the stored object is being migrated or deleted. */
static gboolean add_blocker_if_busy(IncomingCheck *check, const Agent *agent, const json_t *stored)
{
    g_autofree char *key = object_key(stored);
    g_autofree char *label = object_label(stored);
    gboolean is_locked = lock_find_holder(agent, key) != NULL;
    if (is_locked || object_is_deleting(stored))
        blockers_add(check->blockers, BLOCKER_BUSY, "%s there is still being %s", label,
                     is_locked ? "migrated" : "deleted");
    return is_locked || object_is_deleting(stored);
}

static void check_name(IncomingCheck *check, const Agent *agent, const json_t *object)
{
    g_autoptr(GPtrArray) others = store_list(agent->store, object_kind(object)->id, NULL);
    if (object_kind(object)->id == KIND_DISK)
        g_ptr_array_extend_and_steal(others, store_list(agent->store, KIND_DISK_SNAPSHOT, NULL));
    for (guint i = 0; i < others->len; i++) {
        json_t *other = others->pdata[i];
        gboolean has_same_name = json_same_at(other, object, "kind") &&
                                 json_same_at(other, object, "metadata.name") &&
                                 json_same_at(other, object, "metadata.namespace");
        if (!has_same_name && !json_same_at(other, object, "metadata.uid"))
            continue;
        if (add_blocker_if_busy(check, agent, other)) {
            check->is_unsettled = TRUE;
            continue;
        }
        g_autofree char *arguments = object_arguments(other);
        blockers_add(check->blockers, "NameTaken", "it has %s already%s", arguments,
                     has_same_name ? "" : ", with the UID of an object that would move");
    }
}

static json_t *add_object(IncomingCheck *check, const Agent *agent, const json_t *offered)
{
    json_t *object = json_deep_copy(offered);
    membership_end(object);
    json_put(object, "status", reconciler_of(agent, object)->reconcile ? json_object() : NULL);
    json_put(object, "metadata.generation",
             json_integer(CLAMP(json_integer_at(object, "metadata.generation"), 1, G_MAXINT32)));
    keep_fields(object, offered, kept_fields[object_kind(object)->id]);
    if (json_at(object, "status"))
        status_report(json_at(object, "status"), "Migrating", "Accepted", NULL, "it is arriving");
    check_name(check, agent, object);
    json_array_append_new(check->objects, object);
    return object;
}

/* Returns the fields that must be equal on both hosts, without metadata or this host's defaults. */
static json_t *comparable_content(const json_t *object)
{
    static const char *const ignored[] = { "metadata", "status", "globalDefault", "description" };
    if (volume_is_image(object))
        return json_string(offer_cache_origin(object));
    json_t *content = json_copy((json_t *)object);
    for (size_t i = 0; i < G_N_ELEMENTS(ignored); i++)
        json_object_del(content, ignored[i]);
    json_put(content, "features", json_incref(json_at(object, "status.cpuFeatures.enabled")));
    json_put(content, "sizing", sizing_pick_annotations(object, "metadata.annotations"));
    return content;
}

static void compare_dependency(IncomingCheck *check, const json_t *offered, const json_t *stored)
{
    g_autoptr(json_t) theirs = comparable_content(offered), ours = comparable_content(stored);
    g_autofree char *arguments = object_arguments(stored);
    if (volume_is_image(stored) && !condition_is_true(json_at(stored, "status"), "Ready"))
        blockers_add(check->blockers,
                     json_at(stored, "status.summary.tip") ? "NotReady" : BLOCKER_BUSY,
                     "its %s is not ready", arguments);
    else if (!json_same(theirs, ours))
        blockers_add(check->blockers, "DifferentContent",
                     "its %s differs from the source's, and is never overwritten; make them the "
                     "same, or use another name",
                     arguments);
}

static void add_dependency(IncomingCheck *check, const Agent *agent, const json_t *offered)
{
    g_autofree char *key = object_key(offered);
    json_t *stored = store_get(agent->store, key);
    if (stored) {
        if (!add_blocker_if_busy(check, agent, stored))
            compare_dependency(check, offered, stored);
        return;
    }

    g_autoptr(json_t) copy = json_deep_copy(offered);
    json_put(copy, "status", NULL);
    json_put(copy, "globalDefault", NULL);
    json_put(copy, "metadata.ownerReferences", NULL);
    json_put(copy, "metadata.finalizers", NULL);
    json_object_del(json_at(copy, "metadata.annotations"), PAUSED_ANNOTATION);
    g_autoptr(Problems) problems = problems_new();
    g_autoptr(GError) error = NULL;
    if (!admit_create(agent, copy, problems, &error)) {
        blockers_add_error(check->blockers, "Invalid", &error);
        return;
    }
    keep_fields(copy, offered, kept_fields[object_kind(copy)->id]);
    /* An image is unusable until its file has arrived, so it is locked like the VM's objects. */
    if (volume_is_image(copy))
        incoming_check_add_image(check, agent, offered, copy);
    json_array_append(volume_is_image(copy) ? check->objects : check->dependencies, copy);
}

/* An image gets a new UID here, but the guest must keep the serial of the original UID. */
static void keep_serials(IncomingCheck *check, const Agent *agent, const json_t *offered_vm)
{
    json_t *status = json_at(check->vm, "status"), *offered, *claim;
    const char *key;
    json_object_foreach (check->offered, key, offered) {
        json_t *image =
            incoming_check_find(check, agent, object_kind(offered)->id, object_name(offered));
        g_autofree char *field = g_strconcat("deviceUIDs.", object_uid(image), NULL);
        if (volume_is_image(offered) && image)
            json_put_text(status, field,
                          plan_device_uid(json_at(offered_vm, "status"), object_uid(offered)));
    }
    size_t i;
    json_array_foreach (json_at(status, "blockDeviceRefs"), i, claim) {
        json_t *device =
            incoming_check_find(check, agent, object_kind(claim)->id, json_text_at(claim, "name"));
        g_autofree char *serial =
            device ? plan_disk_serial(plan_device_uid(status, object_uid(device))) : NULL;
        json_put_text(claim, "serial", serial);
    }
}

static void complete_vm_status(IncomingCheck *check, const Agent *agent, const json_t *offered_vm)
{
    static const char *const run_fields[] = { "run.startedAt", "run.settings", "run.headroom",
                                              "ipAddress", NULL };
    static const char *const per_boot_fields[] = { "run", "lastStop", "hold" };
    json_t *status = json_at(check->vm, "status");
    if (check->live) {
        keep_fields(check->vm, offered_vm, run_fields);
        json_put(status, "run.confirmed", json_true());
    }
    for (size_t i = 0; i < G_N_ELEMENTS(per_boot_fields); i++)
        json_put_text(json_at(status, per_boot_fields[i]), "hostBootID", agent->boot_id);
    keep_serials(check, agent, offered_vm);
    if (json_at(status, "macAddress"))
        incoming_check_add_machine_files(check);
}

void incoming_check_objects(IncomingCheck *check, const Agent *agent, const json_t *offered_vm)
{
    size_t object_count = json_array_size(json_at(check->offer, "parts")), i = 0;
    const char *key;
    json_t *offered;
    json_object_foreach (check->offered, key, offered) {
        if (i++ >= object_count) {
            add_dependency(check, agent, offered);
            continue;
        }
        json_t *object = add_object(check, agent, offered);
        KindId kind = object_kind(object)->id;
        if (kind == KIND_VM)
            check->vm = object;
        if (kind == KIND_DISK)
            incoming_check_add_disk(check, agent, offered, object);
        if (kind == KIND_ATTACHMENT)
            json_put_text(object, "status.virtualMachineUID", object_uid(offered_vm));
    }
    complete_vm_status(check, agent, offered_vm);
}
