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

DiskRetention disk_retention_by_policy(const Agent *agent, const json_t *disk)
{
    if (!volume_is_provisioned(json_at(disk, "status")) || json_at(disk, "status.retained"))
        return DISK_RETENTION_NONE;
    if (has_retaining_class(agent, disk))
        return DISK_RETENTION_PERMANENT;
    return find_etcd_owner(agent, disk) ? DISK_RETENTION_TEMPORARY : DISK_RETENTION_NONE;
}

gboolean disk_is_retained_on_deletion(const Agent *agent, const json_t *disk)
{
    DiskRetention fate = disk_retention_by_policy(agent, disk);
    if (fate != DISK_RETENTION_TEMPORARY)
        return fate == DISK_RETENTION_PERMANENT;
    /* By the label, since the instance of a cluster's group has no owner on its host. */
    json_t *instance = find_etcd_owner(agent, disk);
    return object_label_value(instance, GROUP_LABEL) ||
           json_array_has_text(json_at(instance, "status.discarding"), object_name(disk));
}

/* It has no labels and no owner, so that the old disk's controller does not find it. */
static json_t *new_heir(const ReconcileContext *ctx)
{
    const char *name = object_name(ctx->object), *infix = strstr(name, INFIX);
    g_autofree char *stem =
        g_strdelimit(g_strndup(name, MIN(infix ? (size_t)(infix - name) : 48, 48)), ".", '-');
    json_t *heir = object_new(KIND_DISK, object_namespace(ctx->object), "");
    json_put(heir, "metadata.generateName", json_sprintf("%s" INFIX, stem));
    json_put_text(heir, DISK_SIZE, json_text_at(ctx->status, "capacity"));
    json_put_text(heir, DISK_CLASS, json_text_at(ctx->status, "storageClassName"));
    g_autofree char *until = clock_format(clock_now_s() + ctx->agent->config->keep_etcd_disks_s);
    if (!has_retaining_class(ctx->agent, ctx->object))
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

gboolean disk_retain(ReconcileContext *ctx)
{
    if (ctx->task->job)
        return FALSE;
    g_autoptr(json_t) heir = new_heir(ctx);
    g_autoptr(Problems) problems = problems_new();
    g_autoptr(GError) error = NULL;
    if (!admit_create(ctx->agent, heir, problems, &error)) {
        status_report(ctx->status, "Terminating", "RetentionFailed", NULL, "%s", error->message);
        return FALSE;
    }

    g_autofree char *now = clock_format(clock_now_s());
    json_t *status = json_deep_copy(ctx->status);
    json_put(status, "retained",
             json_pack("{s:s, s:s}", "from", object_name(ctx->object), "time", now));
    json_put_text(heir, "metadata.uid", object_uid(ctx->object));
    json_put(heir, "status", status);
    g_autofree char *message = describe_retention(heir, status);
    store_put(ctx->agent->store, heir);
    events_record(ctx->agent, heir, FALSE, "Retained", message);
    return TRUE;
}

static void end_time_limit(ReconcileContext *ctx)
{
    g_autoptr(json_t) kept = object_copy_with_metadata(ctx->object);
    object_annotate(kept, RETAINED_UNTIL_ANNOTATION, NULL);
    store_put(ctx->agent->store, kept);
    ctx->object = kept;
}

/* Whatever holds it, such as an attachment that waits, wakes it when it lets go. */
static void expire(ReconcileContext *ctx, gint64 until_s)
{
    if (until_s > clock_now_s()) {
        task_requeue_after(ctx->task, MIN(until_s - clock_now_s(), MAX_SLEEP_S));
    } else if (!object_is_paused(ctx->object) && !object_is_deleting(ctx->object) &&
               !relations_is_taken(ctx->agent->relations, ctx->task->key, NULL)) {
        deletion_request(ctx->agent, ctx->object, FALSE);
        ctx->object = store_get(ctx->agent->store, ctx->task->key);
    }
}

void disk_sync_retention(ReconcileContext *ctx, gboolean is_ready)
{
    gint64 until_s = clock_parse(object_annotation(ctx->object, RETAINED_UNTIL_ANNOTATION));
    if (!json_at(ctx->status, "retained")) {
        if (until_s)
            end_time_limit(ctx);
        return;
    }
    g_autofree char *message = describe_retention(ctx->object, ctx->status);
    if (is_ready)
        status_report(ctx->status, "Ready", "Retained", NULL, "%s", message);
    if (until_s)
        expire(ctx, until_s);
}
