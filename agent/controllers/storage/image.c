/* ClusterVirtualImage and VirtualImage: a name for a file in the cache, which never changes. */

#include "agent/controllers/storage/importer.h"
#include "agent/controllers/storage/reconcilers.h"
#include "agent/controllers/storage/source.h"
#include "agent/controllers/storage/volume.h"
#include "api/quantity.h"
#include "base/error.h"

typedef struct {
    char *folder;
    char *path;
} Publication;

static gboolean publish(gpointer data, GCancellable *cancellable G_GNUC_UNUSED, GError **error)
{
    Publication *publication = data;
    return import_publish(publication->folder, publication->path, error);
}

static void publication_free(gpointer data)
{
    Publication *publication = data;
    g_free(publication->folder);
    g_free(publication->path);
    g_free(publication);
}

static const JobType publication_job = { POOL_FILES, publish, publication_free };

static const char *const content_fields[] = { "format", "cdrom", "size", "cache", "progress" };

static gboolean has_content(const json_t *status)
{
    return json_at(status, "format") != NULL;
}

void image_record_content(json_t *status, const char *id, const ImageFacts *facts)
{
    g_autofree char *stored = quantity_format(quantity_round_up(facts->stored_bytes, MIB));
    g_autofree char *unpacked = quantity_format(quantity_round_up(facts->virtual_bytes, MIB));
    json_put_text(status, "format", facts->format);
    json_put(status, "cdrom", json_boolean(g_str_equal(facts->format, "iso")));
    json_put(status, "size",
             json_pack("{s:s, s:o, s:s, s:o}", "stored", stored, "storedBytes",
                       json_sprintf("%" G_GINT64_FORMAT, facts->stored_bytes), "unpacked", unpacked,
                       "unpackedBytes", json_sprintf("%" G_GINT64_FORMAT, facts->virtual_bytes)));
    json_put(status, "cache", json_pack("{s:s, s:s}", "id", id, "format", facts->stored_format));
    json_put_text(status, "progress", "100%");
}

/* `source` NULL clears it. */
static void copy_content(json_t *status, const json_t *source)
{
    for (size_t i = 0; i < G_N_ELEMENTS(content_fields); i++)
        json_put(status, content_fields[i],
                 json_deep_copy(json_at(json_at(source, "status"), content_fields[i])));
}

static void share(Pass *pass)
{
    json_t *source = source_find(pass);
    if (source && object_is_paused(pass->object))
        pass_report_paused(pass);
    else if (source)
        copy_content(pass->status, source);
}

static void import(Pass *pass)
{
    const Import *done = importing_advance(pass);
    if (!done)
        return;
    if (volume_cache_is_collected(pass->agent, done->id)) {
        task_wake_in(pass->task, 1);
        return;
    }
    image_record_content(pass->status, done->id, &done->facts);
    json_put(pass->status, "publishing", json_true());
    importing_forget(pass);
}

static void take_publication(Pass *pass, const GError *error)
{
    if (error)
        backoff_fail(&pass->task->backoff, error->message);
    if (error_is(error, ERROR_NOT_FOUND))
        copy_content(pass->status, NULL);
    if (!error || error_is(error, ERROR_NOT_FOUND))
        json_put(pass->status, "publishing", NULL);
}

static void advance_publication(Pass *pass)
{
    const Config *config = pass->agent->config;
    if (pass_may_act(pass)) {
        Publication *publication = g_new(Publication, 1);
        *publication = (Publication){
            config_work_folder(config, object_uid(pass->object)),
            config_cache_path(config, volume_cache_id(pass->object, pass->status)),
        };
        task_start_job(pass->task, &publication_job, publication);
    }
    if (pass->task->backoff.cause)
        pass_report_retry(pass, "Pending", "ImportInterrupted", &pass->task->backoff);
    else if (!pass->task->job)
        pass_report_paused(pass);
}

static void reconcile_image(Pass *pass)
{
    Task *task = pass->task;
    json_t *reference = json_at(pass->object, "spec.dataSource.objectRef");
    if (task->finished && task->finished->type == &publication_job)
        take_publication(pass, task->finished->error);

    /* An import of an earlier source has to end first. */
    gboolean shares = object_kind(reference) && volume_is_image(reference) && !task->job;
    if (!has_content(pass->status))
        (shares ? share : import)(pass);
    if (json_at(pass->status, "publishing"))
        advance_publication(pass);
    else if (has_content(pass->status))
        volume_report(pass, "ImageLost");

    gboolean is_ready = json_text_is(pass->status, "phase", "Ready");
    if (is_ready && json_is_true(json_at(pass->status, "cdrom")))
        status_report(pass->status, "Ready", "Ready", NULL,
                      "an ISO: it can be attached as a CD-ROM, but cannot be a root disk");
    if (!task->job && has_content(pass->status))
        source_let_go(pass);
    condition_set_from_summary(pass->status, "Ready", is_ready);
}

static void link_image(const json_t *image, Links *links)
{
    volume_link(image, links);
    importing_link(image, links);
}

static void admit_image(const Agent *agent G_GNUC_UNUSED, const json_t *before, const json_t *after,
                        Problems *problems)
{
    if (has_content(json_at(before, "status")) && !json_same_at(before, after, "spec.dataSource"))
        problems_add(problems, SEVERITY_ERROR, "spec.dataSource",
                     "cannot be changed once the image is imported; create another image");
}

const Reconciler image_reconciler = {
    .link = link_image,
    .admit = admit_image,
    .reconcile = reconcile_image,
    .clean_up = volume_clean_up,
};
