/* How a disk comes to be: blank, as an overlay on a cached image, or as a copy. */
#include "agent/controllers/storage/disk.h"
#include "agent/controllers/storage/importer.h"
#include "agent/controllers/storage/source.h"
#include "agent/controllers/storage/storage_class.h"
#include "agent/controllers/storage/volume_creation.h"
#include "api/quantity.h"
#include "base/text.h"

static json_t *choose_class(Pass *pass, const json_t *source)
{
    const char *name = json_text_at(pass->object, DISK_CLASS);
    if (text_is_empty(name) && source && object_kind(source)->id == KIND_DISK_SNAPSHOT)
        name = json_text_at(source, "status.storageClassName");
    json_put_text(pass->status, "storageClassName",
                  text_is_empty(name) ? storage_class_default(pass->agent->store) : name);
    return volume_find_class(pass);
}

static gboolean stage(Pass *pass)
{
    if (json_at(pass->status, "staged"))
        return TRUE;
    const Import *done = importing_advance(pass);
    if (!done)
        return FALSE;
    json_put(pass->status, "staged",
             json_pack("{s:s, s:I, s:b}", "format", done->facts.stored_format, "bytes",
                       (json_int_t)done->facts.virtual_bytes, "cdrom",
                       g_str_equal(done->facts.format, "iso")));
    importing_forget(pass);
    return TRUE;
}

/* 0 if the disk cannot be made from this source. */
static gint64 choose_size(Pass *pass, const json_t *source)
{
    json_t *content = source ? json_at(source, "status") : json_at(pass->status, "staged");
    if (json_is_true(json_at(content, "cdrom"))) {
        g_autofree char *label = source ? object_label(source) : g_strdup("its source");
        status_report(pass->status, "Failed", "SourceIsISO",
                      "Use a cloud image, which has the system installed.",
                      "%s is an ISO, such as an installer, and a disk cannot be made from it",
                      label);
        return 0;
    }
    g_autoptr(GError) error = NULL;
    gint64 bytes =
        disk_capacity(quantity_bytes(json_text_at(pass->object, DISK_SIZE)),
                      source ? volume_bytes(content) : json_integer_at(content, "bytes"), &error);
    if (error)
        status_report(pass->status, "Failed", "WrongSize",
                      "Change the size, in the instance class if the disk belongs to an instance.",
                      "%s", error->message);
    return bytes;
}

static void record_plan(Pass *pass, const json_t *class, const json_t *source, gint64 bytes)
{
    gboolean is_raw = json_text_is(class, "parameters.format", "raw");
    gboolean preallocated = storage_class_preallocates(class);
    gboolean may_rest = storage_class_takes_overlays(class);
    volume_plan(pass->status, class, is_raw ? "raw" : "qcow2", bytes, may_rest ? source : NULL);
    json_put(pass->status, "preallocated", preallocated ? json_true() : NULL);
    if (source && !(may_rest && volume_is_image(source)))
        source_begin_reading(pass, source);
}

/* Returns FALSE if it has reported an obstacle. It plans only when the file can be made at once. */
static gboolean plan(Pass *pass)
{
    json_t *source = NULL;
    if (json_text_is(pass->object, "spec.dataSource.type", "ObjectRef") && !pass->task->job) {
        if (!(source = source_find(pass)))
            return FALSE;
    } else if ((json_at(pass->object, "spec.dataSource") || pass->task->job) && !stage(pass)) {
        return FALSE;
    }

    json_t *class = choose_class(pass, source);
    gint64 bytes = class ? choose_size(pass, source) : 0;
    if (!bytes || (source && !source_is_at_rest(pass, source)))
        return FALSE;
    if (pass_may_act(pass))
        record_plan(pass, class, source, bytes);
    return TRUE;
}

static Disk planned_source(const Pass *pass)
{
    const Config *config = pass->agent->config;
    json_t *source = source_being_read(pass), *staged = json_at(pass->status, "staged");
    if (source)
        return volume_file(config, source, json_at(source, "status"));
    if (!staged)
        return (Disk){ 0 };
    g_autofree char *folder = config_work_folder(config, object_uid(pass->object));
    return (Disk){ import_result_path(folder), g_intern_string(json_text_at(staged, "format")),
                   json_integer_at(staged, "bytes") };
}

void disk_provision(Pass *pass)
{
    Task *task = pass->task;
    if (!(volume_is_planned(pass->status) ? volume_resume_plan(pass) : plan(pass)))
        return;
    if (volume_is_planned(pass->status) && pass_may_act(pass))
        volume_start_creation(pass, planned_source(pass));

    volume_report_creation_progress(pass);
    if (task->backoff.cause)
        pass_report_retry(pass, "Provisioning", "CreationFailed", &task->backoff);
    else if (task->job)
        status_report(pass->status, "Provisioning", "Creating", NULL, "the disk is being made");
    else
        pass_report_paused(pass);
}
