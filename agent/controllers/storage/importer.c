#include "agent/controllers/storage/importer.h"

#include <fcntl.h>

#include "agent/controllers/storage/source.h"
#include "agent/controllers/storage/volume.h"
#include "api/quantity.h"
#include "base/error.h"
#include "base/file.h"
#include "base/text.h"

enum {
    MAX_RETRY_AFTER_S = 3600,
};

typedef struct {
    gint64 time_us;
    gint64 bytes;
} Sample;

typedef struct {
    Import *import; /* NULL before the first attempt. */
    Sample first, last;
} ImporterState;

static gboolean run_import(gpointer import, GCancellable *cancellable, GError **error)
{
    return import_run(import, cancellable, error);
}

static const JobType transfer_job = { POOL_TRANSFER, run_import, import_unref };
static const JobType copy_job = { POOL_COPY, run_import, import_unref };

static gboolean is_import(const Job *job)
{
    return job && (job->type == &transfer_job || job->type == &copy_job);
}

static void state_free(gpointer data)
{
    ImporterState *state = data;
    g_clear_pointer(&state->import, import_unref);
    g_free(state);
}

static ImporterState *state_of(Task *task)
{
    if (!task->cache) {
        task->cache = g_new0(ImporterState, 1);
        task->free_cache = state_free;
    }
    return task->cache;
}

static gboolean has_type(const Volume *volume, SourceType type)
{
    return volume->spec.data_source.type == type;
}

/* Returns the name of the Secret with the source's credentials, or NULL. */
static const char *secret_of(const Volume *volume, const char **namespace)
{
    const DataSource *source = &volume->spec.data_source;
    const ObjectRef *reference = source->type == SOURCE_TYPE_HTTP
                                     ? &source->http.secret_ref
                                     : &source->container_image.image_pull_secret;
    *namespace = object_namespace(volume) ? object_namespace(volume) : reference->namespace;
    if (text_is_empty(*namespace))
        *namespace = DEFAULT_NAMESPACE;
    return text_or_null(reference->name);
}

void importer_link(const Volume *volume, Links *links)
{
    const char *namespace, *name = secret_of(volume, &namespace);
    if (name)
        links_add(links, LINK_FOLLOWS, object_key_for(KIND_SECRET, namespace, name));
}

static Import *new_import(const Runtime *runtime, const Volume *volume, const Secret *secret)
{
    return import_new(&runtime->config->imports,
                      config_work_dir(runtime->config, object_uid(volume)),
                      &volume->spec.data_source, secret);
}

static void handle_result(ReconcileContext *ctx, const ImporterState *state, const Job *job)
{
    Backoff *backoff = &ctx->task->backoff;
    const Import *import = job->data;
    /* Retry soon as long as each attempt of a resumable download gets further. */
    if (!job->error ||
        (import->ingest.if_range && import->ingest.progress.done > state->first.bytes))
        backoff_reset(backoff);
    if (!job->error || g_cancellable_is_cancelled(job->cancellable))
        return;

    if (!import->ingest.if_range)
        text_set(&ctx->volume->status.progress, NULL);
    backoff_fail_at_least(backoff, job->error->message,
                          MIN(import->retry_after_s, MAX_RETRY_AFTER_S));
    /* Do not retry until the source changes or the agent restarts, perhaps with other settings. */
    if (error_is(job->error, ERROR_INVALID) || has_type(ctx->volume, SOURCE_TYPE_UPLOAD))
        backoff->until_us = G_MAXINT64;
}

/* Cancels the import if its source or Secret has changed, but not if the Secret was deleted. */
static void drop_if_outdated(ReconcileContext *ctx, ImporterState *state, const Secret *secret)
{
    const Import *import = state->import;
    if (!import || (typed_equal(import->source, &ctx->volume->spec.data_source) &&
                    (!secret || typed_equal(&secret->data, &OR_EMPTY(import->secret)->data))))
        return;
    if (is_import(ctx->task->job))
        g_cancellable_cancel(ctx->task->job->cancellable);
    g_clear_pointer(&state->import, import_unref);
    backoff_reset(&ctx->task->backoff);
}

static void start_import(ReconcileContext *ctx, ImporterState *state, const Secret *secret,
                         const Volume *source)
{
    if (!state->import)
        state->import = new_import(ctx->runtime, ctx->volume, secret);
    Import *import = state->import;
    if (source) {
        source_begin_reading(ctx, source);
        disk_clear(&import->disk);
        import->disk = volume_file(ctx->runtime->config, source);
    }
    if (!import->ingest.if_range)
        import->ingest.progress.done = 0;
    import->is_validating = FALSE;
    state->first = state->last = (Sample){ g_get_monotonic_time(), import->ingest.progress.done };
    task_start_job(ctx->task, source ? &copy_job : &transfer_job, g_rc_box_acquire(import));
}

static void put_speed(const char *OWNED *rough_field, const char *OWNED *exact_field, Sample from,
                      Sample to)
{
    gint64 bytes_per_s =
        MAX(to.bytes - from.bytes, 0) * 1000 / MAX((to.time_us - from.time_us) / 1000, 1);
    g_autofree char *rough = quantity_format_roughly(bytes_per_s);
    text_take(rough_field, g_strconcat(rough, "B/s", NULL));
    text_take(exact_field, g_strdup_printf("%" G_GINT64_FORMAT, bytes_per_s));
}

static void report_transfer(ReconcileContext *ctx, ImporterState *state, const Import *import,
                            gboolean has_ended)
{
    Sample now = { g_get_monotonic_time(), import->ingest.progress.done };
    if (import->disk.path || (!has_ended && now.time_us - state->last.time_us < G_USEC_PER_SEC / 2))
        return;
    DownloadSpeed *speed = &ctx->volume->status.download_speed;
    text_take(&ctx->volume->status.downloaded_bytes,
              g_strdup_printf("%" G_GINT64_FORMAT, now.bytes));
    put_speed(&speed->avg, &speed->avg_bytes, state->first, now);
    put_speed(&speed->current, &speed->current_bytes, has_ended ? now : state->last, now);
    state->last = now;
}

static void report_job(ReconcileContext *ctx, ImporterState *state)
{
    const Import *import = ctx->task->job->data;
    reconcile_report_progress(ctx, &import->ingest.progress);
    report_transfer(ctx, state, import, FALSE);
    status_report(ctx->object, REASON_IMPORTING, NULL, "the image is being %s",
                  import->is_validating ? "checked"
                  : import->disk.path   ? "copied"
                                        : "fetched");
}

static void report_idle(ReconcileContext *ctx)
{
    const Backoff *backoff = &ctx->task->backoff;
    gboolean is_upload = has_type(ctx->volume, SOURCE_TYPE_UPLOAD);
    g_autofree char *arguments = object_arguments(ctx->object);
    g_autofree char *upload = g_strconcat("Run: dvpnode image upload FILE ", arguments, NULL);
    if (backoff->until_us == G_MAXINT64)
        status_report(
            ctx->object, REASON_IMPORT_FAILED,
            is_upload
                ? upload
                : "Correct the source. Editing the source or its Secret starts another attempt.",
            "%s", backoff->cause);
    else if (backoff->cause)
        reconcile_report_retry(ctx, REASON_IMPORT_INTERRUPTED, backoff);
    else if (is_upload && !object_is_paused(ctx->object))
        status_report(ctx->object, REASON_WAIT_FOR_USER_UPLOAD, upload,
                      "it is waiting for its file");
    else
        reconcile_report_paused(ctx);
}

const Import *importer_advance(ReconcileContext *ctx)
{
    Task *task = ctx->task;
    ImporterState *state = state_of(task);
    if (is_import(task->finished)) {
        report_transfer(ctx, state, task->finished->data, TRUE);
        handle_result(ctx, state, task->finished);
    }
    const char *namespace, *secret_name = secret_of(ctx->volume, &namespace);
    const Secret *secret =
        secret_name
            ? as_secret(store_find(ctx->runtime->store, KIND_SECRET, namespace, secret_name))
            : NULL;
    drop_if_outdated(ctx, state, secret);

    if (!task->job) {
        (has_type(ctx->volume, SOURCE_TYPE_OBJECT_REF) ? source_end_reading : source_release)(ctx);
        if (state->import && state->import->id)
            return state->import;
        if (secret_name && !secret) {
            blocker_report(ctx->object,
                           blocker_wait_for(ctx->runtime->store, REASON_SECRET_NOT_FOUND,
                                            KIND_SECRET, namespace, secret_name));
            return NULL;
        }
        const Volume *source = NULL;
        if (has_type(ctx->volume, SOURCE_TYPE_OBJECT_REF) &&
            (!(source = source_find(ctx)) || !source_is_idle(ctx, source)))
            return NULL;
        if (reconcile_may_act(ctx) && (!has_type(ctx->volume, SOURCE_TYPE_UPLOAD) ||
                                       (state->import && state->import->upload_fd >= 0)))
            start_import(ctx, state, secret, source);
    }
    if (is_import(task->job))
        report_job(ctx, state);
    else if (!task->job)
        report_idle(ctx);
    return NULL;
}

void importer_forget(ReconcileContext *ctx)
{
    g_clear_pointer(&ctx->task->cache, state_free);
}

static gboolean check_awaits_upload(const Volume *volume, const Task *task, GError **error)
{
    g_autofree char *label = object_label(volume);
    const Import *import = task->cache ? ((ImporterState *)task->cache)->import : NULL;
    if (!has_type(volume, SOURCE_TYPE_UPLOAD))
        return fail(error, ERROR_CONFLICT,
                    "the dataSource of %s is not of the type Upload; choose another name", label);
    if (volume->status.format || typed_is_set(&volume->status.staged))
        return fail(error, ERROR_CONFLICT, "%s has its content already; choose another name",
                    label);
    if (task->job || task->finished || (import && (import->id || import->upload_fd >= 0)))
        return fail(error, ERROR_CONFLICT, "another upload to %s is under way", label);
    return (!object_is_deleting(volume) && !object_is_paused(volume)) ||
           fail(error, ERROR_CONFLICT, "%s is paused or being deleted", label);
}

int importer_accept_upload(Runtime *runtime, const Volume *volume, gint64 bytes, GError **error)
{
    g_autofree char *key = object_key(volume);
    Task *task = work_queue_add(runtime->queue, key);
    int ends[2];
    if (!check_awaits_upload(volume, task, error) ||
        (pipe2(ends, O_CLOEXEC) != 0 && !fail_errno(error, "cannot create a pipe")))
        return -1;
    g_auto(Descriptor) read_end = ends[0];
    g_auto(Descriptor) write_end = ends[1];
    fcntl(write_end, F_SETFL, O_NONBLOCK);
    fcntl(write_end, F_SETPIPE_SZ, 4 * FILE_CHUNK_BYTES);

    g_autoptr(Volume) updated = as_volume(object_copy(volume));
    status_report(updated, REASON_UPLOADING, NULL, "an upload has begun");
    store_put(runtime->store, updated);
    if (!store_commit(runtime->store, error))
        return -1;

    ImporterState *state = state_of(task);
    g_clear_pointer(&state->import, import_unref);
    state->import = new_import(runtime, updated, NULL);
    state->import->upload_fd = g_steal_fd(&read_end);
    state->import->upload_bytes = bytes;
    backoff_reset(&task->backoff);
    return g_steal_fd(&write_end);
}
