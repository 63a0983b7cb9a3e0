/* ClusterVirtualImage and VirtualImage: one file, fetched once and never changed. */

#include "disks/image.h"
#include "agent/reconcile.h"
#include "api/quantity.h"
#include "base/error.h"

enum {
    PROGRESS_INTERVAL_S = 1,
};

static gboolean run_import(gpointer import, GCancellable *cancellable, GError **error)
{
    return image_import(import, cancellable, error);
}

static void free_import(gpointer data)
{
    ImageImport *import = data;
    json_decref(import->http);
    g_free(import->path);
    g_free(import);
}

static const JobType import_job = { POOL_TRANSFER, run_import, free_import };

static gboolean is_imported(const json_t *status)
{
    return json_at(status, "format") != NULL;
}

static gboolean is_current(const Pass *pass, const Job *job)
{
    const ImageImport *import = job->data;
    return json_same(import->http, json_at(pass->object, "spec.dataSource.http"));
}

static void record_facts(json_t *status, const ImageFacts *facts)
{
    g_autofree char *stored = quantity_format(quantity_round_up(facts->stored_bytes, MIB));
    g_autofree char *unpacked = quantity_format(quantity_round_up(facts->virtual_bytes, MIB));
    json_put_text(status, "format", facts->format);
    json_put_text(status, "progress", "100%");
    json_put(status, "size",
             json_pack("{s:s, s:o, s:s, s:o}", "stored", stored, "storedBytes",
                       json_sprintf("%" G_GINT64_FORMAT, facts->stored_bytes), "unpacked", unpacked,
                       "unpackedBytes", json_sprintf("%" G_GINT64_FORMAT, facts->virtual_bytes)));
}

static void take_result(Pass *pass, const Job *job)
{
    Backoff *backoff = &pass->task->backoff;
    const ImageImport *import = job->data;
    if (!is_current(pass, job) || g_cancellable_is_cancelled(job->cancellable))
        return;
    if (!job->error) {
        record_facts(pass->status, &import->facts);
        return;
    }
    json_put(pass->status, "progress", NULL);
    backoff_fail(backoff, job->error->message);
    /* Until the spec changes or the agent starts again, perhaps with other settings. */
    if (error_is(job->error, ERROR_INVALID))
        backoff->until_us = G_MAXINT64;
}

static void report_progress(Pass *pass, ImageImport *import)
{
    gint64 total = import->total_bytes;
    gint64 tenths = total ? MIN(import->received_bytes / (total / 1000 + 1), 999) : 0;
    json_put(pass->status, "progress", json_sprintf("%d.%d%%", (int)tenths / 10, (int)tenths % 10));
    status_report(pass->status, "Provisioning", "Importing", NULL, "the image is being fetched");
    task_wake_in(pass->task, PROGRESS_INTERVAL_S);
}

static void import(Pass *pass, const char *path)
{
    Task *task = pass->task;
    if (task->job && !is_current(pass, task->job))
        g_cancellable_cancel(task->job->cancellable);
    if (pass_may_act(pass)) {
        ImageImport *request = g_new0(ImageImport, 1);
        request->http = json_deep_copy(json_at(pass->object, "spec.dataSource.http"));
        request->import_dirs = (const char *const *)pass->agent->config->import_dirs;
        request->path = g_strdup(path);
        task_start_job(task, &import_job, request);
    }

    if (task->job)
        report_progress(pass, task->job->data);
    else if (task->backoff.until_us == G_MAXINT64)
        status_report(pass->status, "Failed", "ImportFailed",
                      "Correct the image's source, or delete the image and create it again.", "%s",
                      task->backoff.cause);
    else if (task->backoff.cause)
        pass_report_retry(pass, "Pending", "ImportInterrupted", &task->backoff);
    else
        pass_report_paused(pass);
}

static void reconcile_image(Pass *pass)
{
    g_autofree char *path = config_image_path(pass->agent->config, object_uid(pass->object));
    if (pass->task->finished && pass->task->finished->type == &import_job)
        take_result(pass, pass->task->finished);

    if (!is_imported(pass->status)) {
        if (!pass->task->job || pass->task->job->type == &import_job)
            import(pass, path);
    } else {
        /* The URL may serve other bytes by now, which would corrupt every disk on this image. */
        pass_report_file(pass, path, "ImageLost", "ImageLost",
                         "Put the file back, or delete the image and the disks that rest on it.");
    }
    condition_set_from_summary(pass->status, "Ready", json_text_is(pass->status, "phase", "Ready"));
}

static void admit_image(const Agent *agent G_GNUC_UNUSED, const json_t *before, const json_t *after,
                        Problems *problems)
{
    if (is_imported(json_at(before, "status")) && !json_same_at(before, after, "spec.dataSource"))
        problems_add(problems, SEVERITY_ERROR, "spec.dataSource",
                     "cannot be changed once the image is imported; create another image");
}

static gboolean clean_up_image(Pass *pass)
{
    g_autofree char *path = config_image_path(pass->agent->config, object_uid(pass->object));
    return pass_remove_file(pass, path);
}

const Reconciler image_reconciler = {
    .admit = admit_image,
    .reconcile = reconcile_image,
    .clean_up = clean_up_image,
};
