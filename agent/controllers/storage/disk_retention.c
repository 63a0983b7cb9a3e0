/* Disks that outlast their deletion: by reclaimPolicy Retain, and for a while the etcd disks that a
 * group or Recreate removes. The disk's name comes free, as its deleter expects, and its data lives
 * on as another VirtualDisk with the same UID, and so the same file and serial. */
#include "agent/controllers/storage/disk.h"
#include "agent/controllers/storage/storage_class.h"
#include "agent/runtime/admission.h"
#include "agent/runtime/deletion.h"
#include "agent/runtime/events.h"
#include "base/clock.h"
#include "model/annotations.h"
#include "model/class_spec.h"
#include "model/membership.h"

#define INFIX "-retained-"
#define ETCD_ENDING "-" ETCD_DISK_SUFFIX

enum {
    /* The time is the wall clock's, which may be set. */
    MAX_SLEEP_S = 3600,
};

static gboolean has_retaining_class(const Agent *agent, const json_t *disk)
{
    return json_text_is(storage_class_of(agent->store, json_at(disk, "status")), "reclaimPolicy",
                        "Retain");
}

/* The instance whose etcd disk it is, or NULL. */
static json_t *find_etcd_owner(const Agent *agent, const json_t *disk)
{
    const char *name = object_name(disk);
    if (!g_str_has_suffix(name, ETCD_ENDING))
        return NULL;
    g_autofree char *owner_name = g_strndup(name, strlen(name) - strlen(ETCD_ENDING));
    json_t *owner = store_find(agent->store, KIND_INSTANCE, object_namespace(disk), owner_name);
    return owner && object_is_owned_by(disk, owner) ? owner : NULL;
}

DiskFate disk_fate_by_policy(const Agent *agent, const json_t *disk)
{
    if (!volume_is_provisioned(json_at(disk, "status")) || json_at(disk, "status.retained"))
        return DISK_FATE_DELETED;
    if (has_retaining_class(agent, disk))
        return DISK_FATE_RETAINED;
    return find_etcd_owner(agent, disk) ? DISK_FATE_RETAINED_FOR_A_WHILE : DISK_FATE_DELETED;
}

gboolean disk_outlasts_deletion(const Agent *agent, const json_t *disk)
{
    DiskFate fate = disk_fate_by_policy(agent, disk);
    if (fate != DISK_FATE_RETAINED_FOR_A_WHILE)
        return fate == DISK_FATE_RETAINED;
    /* By the label, since the instance of a cluster's group has no owner on its host. */
    json_t *instance = find_etcd_owner(agent, disk);
    return object_label_value(instance, GROUP_LABEL) ||
           json_array_has_text(json_at(instance, "status.discarding"), object_name(disk));
}

/* It has no labels and no owner, so that the old disk's controller does not find it. */
static json_t *new_heir(const Pass *pass)
{
    const char *name = object_name(pass->object), *infix = strstr(name, INFIX);
    g_autofree char *stem =
        g_strdelimit(g_strndup(name, MIN(infix ? (size_t)(infix - name) : 48, 48)), ".", '-');
    json_t *heir = object_new(KIND_DISK, object_namespace(pass->object), "");
    json_put(heir, "metadata.generateName", json_sprintf("%s" INFIX, stem));
    json_put_text(heir, DISK_SIZE, json_text_at(pass->status, "capacity"));
    json_put_text(heir, DISK_CLASS, json_text_at(pass->status, "storageClassName"));
    g_autofree char *until = clock_format(clock_now_s() + pass->agent->config->keep_etcd_disks_s);
    if (!has_retaining_class(pass->agent, pass->object))
        object_annotate(heir, RETAINED_UNTIL_ANNOTATION, until);
    return heir;
}

static char *describe_retention(const json_t *heir, const json_t *status)
{
    const char *until = object_annotation(heir, RETAINED_UNTIL_ANNOTATION);
    g_autofree char *arguments = object_arguments(heir);
    g_autofree char *extension = g_strconcat(". To keep it without a limit: dvpnode annotate ",
                                             arguments, " " RETAINED_UNTIL_ANNOTATION "-", NULL);
    return g_strdup_printf("virtualdisk/%s is retained as virtualdisk/%s%s%s. To get its data "
                           "back, attach it to a machine with a "
                           "VirtualMachineBlockDeviceAttachment%s",
                           json_text_at(status, "retained.from"), object_name(heir),
                           until ? " until " : "", until ? until : "", until ? extension : "");
}

gboolean disk_retain(Pass *pass)
{
    if (pass->task->job)
        return FALSE;
    g_autoptr(json_t) heir = new_heir(pass);
    g_autoptr(Problems) problems = problems_new();
    g_autoptr(GError) error = NULL;
    if (!admit_create(pass->agent, heir, problems, &error)) {
        status_report(pass->status, "Terminating", "RetentionFailed", NULL, "%s", error->message);
        return FALSE;
    }

    g_autofree char *now = clock_format(clock_now_s());
    json_t *status = json_deep_copy(pass->status);
    json_put(status, "retained",
             json_pack("{s:s, s:s}", "from", object_name(pass->object), "time", now));
    json_put_text(heir, "metadata.uid", object_uid(pass->object));
    json_put(heir, "status", status);
    g_autofree char *message = describe_retention(heir, status);
    store_put(pass->agent->store, heir);
    events_record(pass->agent, heir, FALSE, "Retained", message);
    return TRUE;
}

static void end_time_limit(Pass *pass)
{
    g_autoptr(json_t) kept = object_copy_with_metadata(pass->object);
    object_annotate(kept, RETAINED_UNTIL_ANNOTATION, NULL);
    store_put(pass->agent->store, kept);
    pass->object = kept;
}

/* Whatever holds it, such as an attachment that waits, wakes it when it lets go. */
static void expire(Pass *pass, gint64 until_s)
{
    if (until_s > clock_now_s()) {
        task_wake_in(pass->task, MIN(until_s - clock_now_s(), MAX_SLEEP_S));
    } else if (!object_is_paused(pass->object) && !object_is_deleting(pass->object) &&
               !relations_is_taken(pass->agent->relations, pass->task->key, NULL)) {
        deletion_request(pass->agent, pass->object, FALSE);
        pass->object = store_get(pass->agent->store, pass->task->key);
    }
}

void disk_follow_retention(Pass *pass, gboolean is_ready)
{
    gint64 until_s = clock_parse(object_annotation(pass->object, RETAINED_UNTIL_ANNOTATION));
    if (!json_at(pass->status, "retained")) {
        if (until_s)
            end_time_limit(pass);
        return;
    }
    g_autofree char *message = describe_retention(pass->object, pass->status);
    if (is_ready)
        status_report(pass->status, "Ready", "Retained", NULL, "%s", message);
    if (until_s)
        expire(pass, until_s);
}
