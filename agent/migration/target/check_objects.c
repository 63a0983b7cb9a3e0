/* The offered objects, as this host would store them. Of a status, only the record is taken. */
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

/* Returns whether it has added an obstacle. */
static gboolean is_passing(IncomingCheck *check, const Agent *agent, const json_t *stored)
{
    g_autofree char *key = object_key(stored);
    g_autofree char *label = object_label(stored);
    gboolean is_held = lock_find_holder(agent, key) != NULL;
    if (is_held || object_is_deleting(stored))
        blockers_add(check->blockers, BLOCKER_BUSY, "%s there is still being %s", label,
                     is_held ? "migrated" : "deleted");
    return is_held || object_is_deleting(stored);
}

static void check_name(IncomingCheck *check, const Agent *agent, const json_t *part)
{
    g_autoptr(GPtrArray) others = store_list(agent->store, object_kind(part)->id, NULL);
    if (object_kind(part)->id == KIND_DISK)
        g_ptr_array_extend_and_steal(others, store_list(agent->store, KIND_DISK_SNAPSHOT, NULL));
    for (guint i = 0; i < others->len; i++) {
        json_t *other = others->pdata[i];
        gboolean is_namesake = json_same_at(other, part, "kind") &&
                               json_same_at(other, part, "metadata.name") &&
                               json_same_at(other, part, "metadata.namespace");
        if (!is_namesake && !json_same_at(other, part, "metadata.uid"))
            continue;
        if (is_passing(check, agent, other)) {
            check->is_unsettled = TRUE;
            continue;
        }
        g_autofree char *arguments = object_arguments(other);
        blockers_add(check->blockers, "NameTaken", "it has %s already%s", arguments,
                     is_namesake ? "" : ", with the UID of one that would move");
    }
}

static json_t *add_part(IncomingCheck *check, const Agent *agent, const json_t *offered)
{
    json_t *part = json_deep_copy(offered);
    membership_end(part);
    json_put(part, "status", reconciler_of(agent, part)->reconcile ? json_object() : NULL);
    json_put(part, "metadata.generation",
             json_integer(CLAMP(json_integer_at(part, "metadata.generation"), 1, G_MAXINT32)));
    keep_fields(part, offered, kept_fields[object_kind(part)->id]);
    if (json_at(part, "status"))
        status_report(json_at(part, "status"), "Migrating", "Accepted", NULL, "it is arriving");
    check_name(check, agent, part);
    json_array_append_new(check->objects, part);
    return part;
}

/* What a user's edit or this host's defaults may not tell apart. */
static json_t *content_of(const json_t *object)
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

static void compare_companion(IncomingCheck *check, const json_t *offered, const json_t *stored)
{
    g_autoptr(json_t) theirs = content_of(offered), ours = content_of(stored);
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

static void add_companion(IncomingCheck *check, const Agent *agent, const json_t *offered)
{
    g_autofree char *key = object_key(offered);
    json_t *stored = store_get(agent->store, key);
    if (stored) {
        if (!is_passing(check, agent, stored))
            compare_companion(check, offered, stored);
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
    /* An image is not there before its file is, so it is held like a part. */
    if (volume_is_image(copy))
        incoming_check_add_image(check, agent, offered, copy);
    json_array_append(volume_is_image(copy) ? check->objects : check->dependencies, copy);
}

/* An image has another UID here, and the guest knows it by the serial that comes from the first. */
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

static void settle_machine(IncomingCheck *check, const Agent *agent, const json_t *offered_vm)
{
    static const char *const run_fields[] = { "run.startedAt", "run.settings", "run.headroom",
                                              "ipAddress", NULL };
    static const char *const of_a_boot[] = { "run", "lastStop", "hold" };
    json_t *status = json_at(check->vm, "status");
    if (check->live) {
        keep_fields(check->vm, offered_vm, run_fields);
        json_put(status, "run.confirmed", json_true());
    }
    for (size_t i = 0; i < G_N_ELEMENTS(of_a_boot); i++)
        json_put_text(json_at(status, of_a_boot[i]), "hostBootID", agent->boot_id);
    keep_serials(check, agent, offered_vm);
    if (json_at(status, "macAddress"))
        incoming_check_add_machine_files(check);
}

void incoming_check_objects(IncomingCheck *check, const Agent *agent, const json_t *offered_vm)
{
    size_t part_count = json_array_size(json_at(check->offer, "parts")), i = 0;
    const char *key;
    json_t *offered;
    json_object_foreach (check->offered, key, offered) {
        if (i++ >= part_count) {
            add_companion(check, agent, offered);
            continue;
        }
        json_t *part = add_part(check, agent, offered);
        KindId kind = object_kind(part)->id;
        if (kind == KIND_VM)
            check->vm = part;
        if (kind == KIND_DISK)
            incoming_check_add_disk(check, agent, offered, part);
        if (kind == KIND_ATTACHMENT)
            json_put_text(part, "status.virtualMachineUID", object_uid(offered_vm));
    }
    settle_machine(check, agent, offered_vm);
}
