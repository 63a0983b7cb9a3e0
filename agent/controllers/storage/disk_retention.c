/* Retains the data of deleted disks: permanently with reclaimPolicy Retain, and for a limited time
 * for the etcd disks that a group or a Recreate update deletes. The disk's name is freed, and the
 * data moves to a new VirtualDisk with the same UID, and therefore the same file and serial. */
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
#define ETCD_NAME_SUFFIX "-" ETCD_DISK_SUFFIX

enum {
    /* The expiry is a wall-clock time, and the clock may be changed. */
    MAX_SLEEP_S = 3600,
};

static gboolean has_retaining_class(const Agent *agent, const json_t *disk)
{
    return json_text_is(storage_class_of(agent->store, json_at(disk, "status")), "reclaimPolicy",
                        "Retain");
}

/* Returns the disk's instance if this is an etcd disk, and otherwise NULL. */
static json_t *find_etcd_owner(const Agent *agent, const json_t *disk)
{
    const char *name = object_name(disk);
    if (!g_str_has_suffix(name, ETCD_NAME_SUFFIX))
        return NULL;
    g_autofree char *owner_name = g_strndup(name, strlen(name) - strlen(ETCD_NAME_SUFFIX));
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
    DiskRetention retention = disk_retention_by_policy(agent, disk);
    if (retention != DISK_RETENTION_TEMPORARY)
        return retention == DISK_RETENTION_PERMANENT;
    /* Check the label, because an instance of a cluster's group has no owner on its host. */
    json_t *instance = find_etcd_owner(agent, disk);
    return object_label_value(instance, GROUP_LABEL) ||
           json_array_has_text(json_at(instance, "status.discarding"), object_name(disk));
}

/* The new disk has no labels and no owner, so that the old disk's controller does not find it. */
static json_t *new_retained_disk(const ReconcileContext *ctx)
{
    const char *name = object_name(ctx->object), *infix = strstr(name, INFIX);
    g_autofree char *stem =
        g_strdelimit(g_strndup(name, MIN(infix ? (size_t)(infix - name) : 48, 48)), ".", '-');
    json_t *retained = object_new(KIND_DISK, object_namespace(ctx->object), "");
    json_put(retained, "metadata.generateName", json_sprintf("%s" INFIX, stem));
    json_put_text(retained, DISK_SIZE, json_text_at(ctx->status, "capacity"));
    json_put_text(retained, DISK_CLASS, json_text_at(ctx->status, "storageClassName"));
    g_autofree char *until = clock_format(clock_now_s() + ctx->agent->config->keep_etcd_disks_s);
    if (!has_retaining_class(ctx->agent, ctx->object))
        object_annotate(retained, RETAINED_UNTIL_ANNOTATION, until);
    return retained;
}

static char *describe_retention(const json_t *retained, const json_t *status)
{
    const char *until = object_annotation(retained, RETAINED_UNTIL_ANNOTATION);
    g_autofree char *arguments = object_arguments(retained);
    g_autofree char *extension = g_strconcat(". To keep it without a limit: dvpnode annotate ",
                                             arguments, " " RETAINED_UNTIL_ANNOTATION "-", NULL);
    return g_strdup_printf("virtualdisk/%s is retained as virtualdisk/%s%s%s. To get its data "
                           "back, attach it to a VM with a "
                           "VirtualMachineBlockDeviceAttachment%s",
                           json_text_at(status, "retained.from"), object_name(retained),
                           until ? " until " : "", until ? until : "", until ? extension : "");
}

gboolean disk_retain(ReconcileContext *ctx)
{
    if (ctx->task->job)
        return FALSE;
    g_autoptr(json_t) retained = new_retained_disk(ctx);
    g_autoptr(Problems) problems = problems_new();
    g_autoptr(GError) error = NULL;
    if (!admit_create(ctx->agent, retained, problems, &error)) {
        status_report(ctx->status, "Terminating", "RetentionFailed", NULL, "%s", error->message);
        return FALSE;
    }

    g_autofree char *now = clock_format(clock_now_s());
    json_t *status = json_deep_copy(ctx->status);
    json_put(status, "retained",
             json_pack("{s:s, s:s}", "from", object_name(ctx->object), "time", now));
    json_put_text(retained, "metadata.uid", object_uid(ctx->object));
    json_put(retained, "status", status);
    g_autofree char *message = describe_retention(retained, status);
    store_put(ctx->agent->store, retained);
    events_record(ctx->agent, retained, FALSE, "Retained", message);
    return TRUE;
}

static void remove_expiry(ReconcileContext *ctx)
{
    g_autoptr(json_t) updated = object_copy_with_metadata(ctx->object);
    object_annotate(updated, RETAINED_UNTIL_ANNOTATION, NULL);
    store_put(ctx->agent->store, updated);
    ctx->object = updated;
}

/* A holder, such as a pending attachment, defers the expiry; its release enqueues the disk. */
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
            remove_expiry(ctx);
        return;
    }
    g_autofree char *message = describe_retention(ctx->object, ctx->status);
    if (is_ready)
        status_report(ctx->status, "Ready", "Retained", NULL, "%s", message);
    if (until_s)
        expire(ctx, until_s);
}
