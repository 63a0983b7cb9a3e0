#include "agent/controllers/storage/volume_creation.h"

#include "agent/controllers/storage/source.h"
#include "api/quantity.h"
#include "base/file.h"
#include "disks/dir.h"

typedef struct {
    const char *folder;
    Disk disk, source;
    char *work_folder;
    Progress progress;
    gboolean has_begun;
} Creation;

static gboolean create(gpointer data, GCancellable *cancellable, GError **error)
{
    Creation *creation = data;
    creation->has_begun = folder_check_mark(creation->folder, error);
    if (!creation->has_begun ||
        !disk_create(&creation->disk, &creation->source, &creation->progress, cancellable, error))
        return FALSE;
    folder_remove(creation->work_folder, NULL);
    return TRUE;
}

static void creation_free(gpointer data)
{
    Creation *creation = data;
    disk_clear(&creation->disk);
    disk_clear(&creation->source);
    g_free(creation->work_folder);
    g_free(creation);
}

static const JobType quick_job = { POOL_FILES, create, creation_free };
static const JobType copy_job = { POOL_COPY, create, creation_free };

static gboolean is_creation(const Job *job)
{
    return job && (job->type == &quick_job || job->type == &copy_job);
}

void volume_plan(json_t *status, const json_t *class, const char *format, gint64 bytes,
                 const json_t *base_of)
{
    g_autofree char *capacity = quantity_format(bytes);
    json_put_text(status, "capacity", capacity);
    json_put_text(status, "folder", json_text_at(class, "parameters.folder"));
    json_put_text(status, "format", format);
    if (!base_of)
        return;
    json_put_text(status, "base.id", volume_cache_id(base_of, json_at(base_of, "status")));
    json_put_text(status, "base.format", volume_cache_format(base_of, json_at(base_of, "status")));
}

gboolean volume_resume_plan(Pass *pass)
{
    if (pass->task->job)
        return TRUE;
    gboolean copies = json_at(pass->status, "awaits") != NULL;
    if (copies)
        source_end_reading(pass);
    if (!volume_find_class(pass))
        return FALSE;
    if (!copies || !pass_may_act(pass))
        return TRUE;

    json_t *source = source_find(pass);
    if (!source || !source_is_at_rest(pass, source))
        return FALSE;
    source_begin_reading(pass, source);
    return TRUE;
}

void volume_start_creation(Pass *pass, Disk source)
{
    const Config *config = pass->agent->config;
    Creation *creation = g_new(Creation, 1);
    *creation = (Creation){
        .folder = config_disk_folder(config, json_text_at(pass->status, "folder")),
        .disk = volume_file(config, pass->object, pass->status),
        .source = source,
        .work_folder = config_work_folder(config, object_uid(pass->object)),
    };
    task_start_job(pass->task, source.path || creation->disk.preallocated ? &copy_job : &quick_job,
                   creation);
}

void volume_end_creation(Pass *pass, const GError *error)
{
    static const char *const plan[] = {
        "capacity", "folder", "format", "preallocated", "base", "progress",
    };
    source_end_reading(pass);
    if (error) {
        backoff_fail(&pass->task->backoff, error->message);
        for (size_t i = 0; i < G_N_ELEMENTS(plan); i++)
            json_put(pass->status, plan[i], NULL);
        return;
    }
    source_let_go(pass);
    backoff_reset(&pass->task->backoff);
    json_put(pass->status, "provisioned", json_true());
    json_put(pass->status, "staged", NULL);
    json_put_text(pass->status, "progress", "100%");
}

void volume_take_creation(Pass *pass)
{
    const Job *job = pass->task->finished;
    if (!is_creation(job))
        return;
    /* A file made before a crash may be in the unmounted directory, so the plan has to stay. */
    if (((Creation *)job->data)->has_begun)
        volume_end_creation(pass, job->error);
    else
        backoff_fail(&pass->task->backoff, job->error->message);
}

void volume_report_creation_progress(Pass *pass)
{
    Job *job = pass->task->job;
    if (is_creation(job))
        pass_report_progress(pass, &((Creation *)job->data)->progress);
}
