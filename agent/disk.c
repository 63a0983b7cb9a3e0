/* VirtualDisk: one qcow2 file, blank or resting on an image. */

#include "disks/disk.h"
#include "agent/builtins.h"
#include "agent/disk_growth.h"
#include "api/quantity.h"
#include "base/text.h"

#define STORAGE_CLASS "spec.persistentVolumeClaim.storageClassName"

static gboolean run_creation(gpointer disk, GCancellable *cancellable G_GNUC_UNUSED, GError **error)
{
    return disk_create(disk, error);
}

static void free_creation(gpointer data)
{
    Disk *disk = data;
    g_free((char *)disk->path);
    g_free((char *)disk->base_path);
    g_free((char *)disk->base_format);
    g_free(disk);
}

static const JobType creation_job = { POOL_FILES, run_creation, free_creation };

/* Once it is, the size, the class and the image are settled, and the file may exist. */
static gboolean is_planned(const json_t *status)
{
    return json_at(status, "capacity") != NULL;
}

static void link_disk(const json_t *disk, Links *links)
{
    json_t *status = json_at(disk, "status");
    json_t *source = json_at(disk, "spec.dataSource.objectRef");
    LinkType type = is_planned(status) ? LINK_HOLDS : LINK_FOLLOWS;
    const char *class = is_planned(status) ? json_text_at(status, "storageClassName")
                                           : json_text_at(disk, STORAGE_CLASS);
    if (!text_is_empty(class))
        links_add(links, type, object_key_for(KIND_STORAGE_CLASS, NULL, class));
    if (source)
        links_add(links, type,
                  object_key_for(object_kind(source)->id, object_namespace(disk),
                                 json_text_at(source, "name")));
}

/* A class that a user has marked as the default wins over the built-in one. */
static const char *default_storage_class(const Store *store)
{
    g_autoptr(GPtrArray) classes = store_list(store, KIND_STORAGE_CLASS, NULL);
    for (guint i = 0; i < classes->len; i++) {
        json_t *class = classes->pdata[i];
        if (g_strcmp0(object_annotation(class, DEFAULT_CLASS_ANNOTATION), "true") == 0 &&
            !builtins_include(class) && !object_is_deleting(class))
            return object_name(class);
    }
    return BUILTIN_STORAGE_CLASS;
}

static json_t *require(Pass *pass, const char *condition, const char *state, KindId kind,
                       const char *name)
{
    json_t *other = pass_find(pass, kind, name);
    if (other && condition_holds(json_at(other, "status"), "Ready") &&
        (is_planned(pass->status) || !object_is_deleting(other))) {
        condition_set(pass->status, condition, TRUE, condition, NULL);
        return other;
    }
    pass_wait_for(pass, state, kind, name);
    condition_set_from_summary(pass->status, condition, FALSE);
    return NULL;
}

static json_t *require_image(Pass *pass)
{
    json_t *source = json_at(pass->object, "spec.dataSource.objectRef");
    return require(pass, "DatasourceReady", "ImageNotReady", object_kind(source)->id,
                   json_text_at(source, "name"));
}

static gboolean plan(Pass *pass, const json_t *image)
{
    const char *class = json_text_at(pass->object, STORAGE_CLASS);
    if (text_is_empty(class))
        class = default_storage_class(pass->agent->store);
    if (!require(pass, "StorageClassReady", "StorageClassNotReady", KIND_STORAGE_CLASS, class))
        return FALSE;

    g_autoptr(GError) error = NULL;
    gint64 bytes =
        disk_capacity(quantity_bytes(json_text_at(pass->object, DISK_SIZE)),
                      quantity_bytes(json_text_at(image, "status.size.unpackedBytes")), &error);
    if (error) {
        status_report(pass->status, "Failed", "WrongSize",
                      "Change the size, in the instance class if the disk belongs to an instance.",
                      "%s", error->message);
        return FALSE;
    }
    g_autofree char *capacity = quantity_format(bytes);
    json_put_text(pass->status, "capacity", capacity);
    json_put_text(pass->status, "storageClassName", class);
    json_put_text(pass->status, "base.uid", object_uid(image));
    json_put_text(pass->status, "base.format", json_text_at(image, "status.format"));
    return TRUE;
}

static void provision(Pass *pass, const char *path)
{
    Task *task = pass->task;
    if (pass_may_act(pass)) {
        const char *base = json_text_at(pass->status, "base.uid");
        Disk *disk = g_new(Disk, 1);
        *disk = (Disk){
            .path = g_strdup(path),
            .size_bytes = quantity_bytes(json_text_at(pass->status, "capacity")),
            .base_path = base ? config_image_path(pass->agent->config, base) : NULL,
            .base_format = g_strdup(json_text_at(pass->status, "base.format")),
        };
        task_start_job(task, &creation_job, disk);
    }
    if (task->backoff.cause)
        pass_report_retry(pass, "Provisioning", "CreationFailed", &task->backoff);
    else if (task->job)
        status_report(pass->status, "Provisioning", "Creating", NULL, "the disk is being made");
    else
        pass_report_paused(pass);
}

static void advance(Pass *pass, const char *path)
{
    gboolean has_source = json_at(pass->object, "spec.dataSource") != NULL;
    json_t *image = has_source ? require_image(pass) : NULL;
    if ((has_source && !image) || (!is_planned(pass->status) && !plan(pass, image)))
        return;

    if (!json_is_true(json_at(pass->status, "provisioned"))) {
        provision(pass, path);
    } else {
        /* A blank disk in its place would hide the loss, and the file may only be unmounted. */
        pass_report_file(
            pass, path, "PVCLost", "FileLost",
            "Put the file back. It is never made anew; delete the disk to start afresh.");
    }
}

static void report_machines(Pass *pass)
{
    g_autoptr(GPtrArray) holders =
        relations_sources(pass->agent->relations, pass->task->key, LINK_HOLDS);
    json_t *machines = json_array();
    gboolean in_use = FALSE;
    for (guint i = 0; i < holders->len; i++) {
        json_t *holder = store_get(pass->agent->store, holders->pdata[i]);
        if (object_kind(holder)->id != KIND_VM)
            continue;
        gboolean mounted = json_at(holder, "status.run") != NULL;
        json_array_append_new(
            machines, json_pack("{s:s, s:b}", "name", object_name(holder), "mounted", mounted));
        in_use |= mounted;
    }
    json_put(pass->status, "attachedToVirtualMachines", machines);
    condition_set(pass->status, "InUse", in_use, in_use ? "AttachedToVirtualMachine" : "NotInUse",
                  NULL);
}

static void reconcile_disk(Pass *pass)
{
    Job *job = pass->task->finished;
    if (job && job->type == &creation_job && job->error) {
        backoff_fail(&pass->task->backoff, job->error->message);
    } else if (job && job->type == &creation_job) {
        json_put(pass->status, "provisioned", json_true());
        json_put_text(pass->status, "progress", "100%");
    }
    g_autofree char *path = config_disk_path(pass->agent->config, object_uid(pass->object));
    advance(pass, path);
    condition_set_from_summary(pass->status, "Ready", json_text_is(pass->status, "phase", "Ready"));
    if (condition_holds(pass->status, "Ready"))
        disk_follow_size(pass, path);
    report_machines(pass);
}

static void admit_disk(const Agent *agent G_GNUC_UNUSED, const json_t *before, const json_t *after,
                       Problems *problems)
{
    json_t *status = json_at(before, "status");
    if (!is_planned(status))
        return;
    if (!json_same_at(before, after, "spec.dataSource"))
        problems_add(problems, SEVERITY_ERROR, "spec.dataSource",
                     "cannot be changed once the disk is made; create another disk");
    const char *class = json_text_at(after, STORAGE_CLASS);
    if (!text_is_empty(class) && !json_text_is(status, "storageClassName", class))
        problems_add(problems, SEVERITY_ERROR, STORAGE_CLASS,
                     "cannot be changed once the disk is made; create another disk");

    disk_check_size(status, after, problems);
}

static gboolean clean_up_disk(Pass *pass)
{
    g_autofree char *path = config_disk_path(pass->agent->config, object_uid(pass->object));
    return pass_remove_file(pass, path);
}

const Reconciler disk_reconciler = {
    .link = link_disk,
    .admit = admit_disk,
    .reconcile = reconcile_disk,
    .clean_up = clean_up_disk,
};
