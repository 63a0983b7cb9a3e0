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

static gboolean has_retaining_class(const Runtime *runtime, const Volume *disk)
{
    return OR_EMPTY(storage_class_of(runtime->store, disk))->reclaim_policy ==
           RECLAIM_POLICY_RETAIN;
}

/* Returns the disk's instance if this is an etcd disk, and otherwise NULL. */
static const Instance *find_etcd_owner(const Runtime *runtime, const Volume *disk)
{
    const char *name = object_name(disk);
    if (!g_str_has_suffix(name, ETCD_NAME_SUFFIX))
        return NULL;
    g_autofree char *owner_name = g_strndup(name, strlen(name) - strlen(ETCD_NAME_SUFFIX));
    const Instance *owner =
        as_instance(store_find(runtime->store, KIND_INSTANCE, object_namespace(disk), owner_name));
    return owner && object_is_owned_by(disk, owner) ? owner : NULL;
}

DiskRetention disk_retention_by_policy(const Runtime *runtime, const Volume *disk)
{
    if (!volume_is_provisioned(disk) || typed_is_set(&disk->status.retained))
        return DISK_RETENTION_NONE;
    if (has_retaining_class(runtime, disk))
        return DISK_RETENTION_PERMANENT;
    return find_etcd_owner(runtime, disk) ? DISK_RETENTION_TEMPORARY : DISK_RETENTION_NONE;
}

gboolean disk_is_retained_on_deletion(const Runtime *runtime, const Volume *disk)
{
    DiskRetention retention = disk_retention_by_policy(runtime, disk);
    if (retention != DISK_RETENTION_TEMPORARY)
        return retention == DISK_RETENTION_PERMANENT;
    /* Check the label, because an instance of a cluster's group has no owner on its host. */
    const Instance *instance = find_etcd_owner(runtime, disk);
    return object_label_value(instance, GROUP_LABEL) ||
           texts_contain(&instance->status.discarding, object_name(disk));
}

/* The new disk has no labels and no owner, so that the old disk's controller does not find it. */
static Volume *new_retained_disk(const ReconcileContext *ctx)
{
    const char *name = object_name(ctx->object), *infix = strstr(name, INFIX);
    g_autofree char *stem =
        g_strdelimit(g_strndup(name, MIN(infix ? (size_t)(infix - name) : 48, 48)), ".", '-');
    Volume *retained = as_volume(object_new(KIND_DISK, object_namespace(ctx->object), ""));
    text_take(&retained->metadata.generate_name, g_strconcat(stem, INFIX, NULL));
    VolumeClaim *claim = &retained->spec.persistent_volume_claim;
    text_set(&claim->size, ctx->volume->status.capacity);
    text_set(&claim->storage_class_name, ctx->volume->status.storage_class_name);
    g_autofree char *until = clock_format(clock_now_s() + ctx->runtime->config->keep_etcd_disks_s);
    if (!has_retaining_class(ctx->runtime, as_volume(ctx->stored)))
        object_annotate(retained, RETAINED_UNTIL_ANNOTATION, until);
    return retained;
}

static char *describe_retention(const Volume *retained)
{
    const char *until = object_annotation(retained, RETAINED_UNTIL_ANNOTATION);
    g_autofree char *arguments = object_arguments(retained);
    g_autofree char *extension = g_strconcat(". To keep it without a limit: dvpnode annotate ",
                                             arguments, " " RETAINED_UNTIL_ANNOTATION "-", NULL);
    return g_strdup_printf("virtualdisk/%s is retained as virtualdisk/%s%s%s. To get its data "
                           "back, attach it to a VM with a "
                           "VirtualMachineBlockDeviceAttachment%s",
                           retained->status.retained.from, object_name(retained),
                           until ? " until " : "", until ? until : "", until ? extension : "");
}

gboolean disk_retain(ReconcileContext *ctx)
{
    if (ctx->task->job)
        return FALSE;
    g_autoptr(Volume) retained = new_retained_disk(ctx);
    g_autoptr(Problems) problems = problems_new();
    g_autoptr(GError) error = NULL;
    if (!admit_create(ctx->runtime, retained, problems, &error)) {
        status_report(ctx->object, REASON_RETENTION_FAILED, NULL, "%s", error->message);
        return FALSE;
    }

    text_set(&retained->metadata.uid, object_uid(ctx->object));
    object_set_status(retained, ctx->object);
    text_set(&retained->status.retained.from, object_name(ctx->object));
    text_take(&retained->status.retained.time, clock_format(clock_now_s()));
    g_autofree char *message = describe_retention(retained);
    store_put(ctx->runtime->store, retained);
    events_record(ctx->runtime, retained, FALSE, "Retained", message);
    return TRUE;
}

static void remove_expiry(ReconcileContext *ctx)
{
    g_autoptr(Object) updated = object_copy(ctx->stored);
    object_annotate(updated, RETAINED_UNTIL_ANNOTATION, NULL);
    store_put(ctx->runtime->store, updated);
    reconcile_reload(ctx);
}

/* A holder, such as a pending attachment, defers the expiry; its release enqueues the disk. */
static void expire(ReconcileContext *ctx, gint64 until_s)
{
    if (until_s > clock_now_s()) {
        task_requeue_after(ctx->task, MIN(until_s - clock_now_s(), MAX_SLEEP_S));
    } else if (!object_is_paused(ctx->object) && !object_is_deleting(ctx->object) &&
               !relations_is_taken(ctx->runtime->relations, ctx->task->key, NULL)) {
        deletion_request(ctx->runtime, ctx->stored, FALSE);
        reconcile_reload(ctx);
    }
}

void disk_sync_retention(ReconcileContext *ctx, gboolean is_ready)
{
    gint64 until_s = clock_parse(object_annotation(ctx->object, RETAINED_UNTIL_ANNOTATION));
    if (!typed_is_set(&ctx->volume->status.retained)) {
        if (until_s)
            remove_expiry(ctx);
        return;
    }
    g_autofree char *message = describe_retention(ctx->volume);
    if (is_ready)
        status_report(ctx->object, REASON_RETAINED, NULL, "%s", message);
    if (until_s)
        expire(ctx, until_s);
}
