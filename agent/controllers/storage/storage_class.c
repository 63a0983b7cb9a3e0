/* StorageClass: it is ready while its folder is there. */
#include "agent/controllers/storage/storage_class.h"

#include "agent/config/storage.h"
#include "agent/controllers/storage/reconcilers.h"
#include "agent/runtime/builtins.h"
#include "agent/runtime/reconcile.h"
#include "api/quantity.h"
#include "base/error.h"
#include "disks/dir.h"

enum {
    /* A mount wakes it, but a folder that is made or marked by hand does not. */
    ABSENCE_CHECK_INTERVAL_S = 5,
    MAX_MEASURE_AGE_S = 5,
};

typedef struct {
    gint64 available_bytes;
    gint64 time_us;
} Measure;

/* A class that a user has marked as the default wins over the built-in one. */
const char *storage_class_default(const Store *store)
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

json_t *storage_class_of(const Store *store, const json_t *status)
{
    return store_find(store, KIND_STORAGE_CLASS, NULL, json_text_at(status, "storageClassName"));
}

gboolean storage_class_is_shared(const json_t *class)
{
    return json_text_is(class, "parameters.shared", "true");
}

gboolean storage_class_preallocates(const json_t *class)
{
    return json_text_is(class, "parameters.provisioning", "preallocated");
}

/* Other hosts that see a shared folder do not see this one's cache. */
gboolean storage_class_takes_overlays(const json_t *class)
{
    return !json_text_is(class, "parameters.format", "raw") && !storage_class_preallocates(class) &&
           !storage_class_is_shared(class);
}

gboolean storage_class_check_capacity(const json_t *class, gint64 bytes, GError **error)
{
    gint64 capacity = quantity_bytes(json_text_at(class, "status.capacity"));
    if (!capacity || bytes <= capacity)
        return TRUE;
    g_autofree char *size = quantity_format(bytes), *whole = quantity_format_roughly(capacity);
    return fail(error, ERROR_INVALID,
                "%s is more than the whole capacity of storageclass/%s, which is %s, and a disk "
                "never shrinks again; choose a smaller size",
                size, object_name(class), whole);
}

gboolean storage_class_measure(const Agent *agent, const json_t *class, gint64 *available_bytes,
                               GError **error)
{
    const char *folder =
        config_disk_folder(agent->config, json_text_at(class, "parameters.folder"));
    if (folder && !storage_class_is_shared(class)) {
        *available_bytes = folder_file_system(folder).available_bytes;
        return TRUE;
    }
    g_autofree char *key = object_key(class);
    const Measure *last = engine_wake(agent->engine, key)->memory;
    if (!last || g_get_monotonic_time() - last->time_us > MAX_MEASURE_AGE_S * G_TIME_SPAN_SECOND)
        return fail(error, ERROR_NOT_FOUND, "the free space of storageclass/%s is being measured",
                    object_name(class));
    *available_bytes = last->available_bytes;
    return TRUE;
}

typedef struct {
    const char *folder;
    char *memory;
    gboolean is_outdated;
    FileSystem file_system;
} Probe;

static gboolean probe_folder(gpointer data, GCancellable *cancellable G_GNUC_UNUSED, GError **error)
{
    Probe *probe = data;
    probe->file_system = folder_file_system(probe->folder);
    return folder_adopt(probe->folder, probe->memory, error);
}

static void probe_free(gpointer data)
{
    Probe *probe = data;
    g_free(probe->memory);
    g_free(probe);
}

static const JobType probe_job = { POOL_PROBE, probe_folder, probe_free };

static void report_absence(Pass *pass, const char *folder, const GError *error)
{
    g_autofree char *remount = g_strdup_printf(
        "Mount it again. If that is the right file system, run: touch %s/" FOLDER_MARK, folder);
    gboolean was_there = error_is(error, ERROR_NOT_FOUND);
    status_report(pass->status, "Pending", was_there ? "MountGone" : "FolderNotReady",
                  was_there ? remount : "Make the folder, or mount its file system.", "%s",
                  error->message);
    condition_set_from_summary(pass->status, "Ready", FALSE);
    task_wake_in(pass->task, ABSENCE_CHECK_INTERVAL_S);
}

static void report_presence(Pass *pass, FileSystem file_system)
{
    g_autofree char *capacity = quantity_format(file_system.bytes / MIB * MIB);
    json_put_text(pass->status, "capacity", capacity);
    json_put(pass->status, "device", json_integer((json_int_t)file_system.device));
    pass_report_ready(pass);

    Task *task = pass->task;
    task_forget_memory(task);
    task->memory = g_memdup2(&(Measure){ file_system.available_bytes, g_get_monotonic_time() },
                             sizeof(Measure));
    task->forget = g_free;
}

static void reconcile_storage_class(Pass *pass)
{
    Task *task = pass->task;
    const char *name = json_text_at(pass->object, "parameters.folder");
    const char *folder = config_disk_folder(pass->agent->config, name);
    json_put_text(pass->status, "path", folder);
    if (!folder) {
        g_autofree char *tip = g_strdup_printf(
            "Add %s=PATH to [" STORAGE_FOLDERS_GROUP "] there, and reload the agent.", name);
        status_report(pass->status, "Pending", "FolderNotConfigured", tip,
                      "the agent's configuration has no folder named %s", name);
        condition_set_from_summary(pass->status, "Ready", FALSE);
        return;
    }

    Probe *last = task->finished ? task->finished->data : NULL;
    if (task->job) {
        ((Probe *)task->job->data)->is_outdated = TRUE;
    } else if (!last || last->is_outdated || last->folder != folder) {
        Probe *probe = g_new(Probe, 1);
        *probe = (Probe){ folder, config_folder_memory(pass->agent->config) };
        task_start_job(task, &probe_job, probe);
    }
    if (last && last->folder == folder && task->finished->error)
        report_absence(pass, folder, task->finished->error);
    else if (last && last->folder == folder)
        report_presence(pass, last->file_system);
}

const Reconciler storage_class_reconciler = { .reconcile = reconcile_storage_class };
