#include "agent/controllers/storage/source.h"

#include "agent/controllers/storage/disk_users.h"
#include "agent/controllers/storage/volume.h"
#include "agent/runtime/lock.h"
#include "base/text.h"

enum {
    MAX_CHAIN_LENGTH = 16,
};

typedef struct {
    KindId kind;
    const char *namespace;
    const char *name; /* NULL if there is no source. */
} Reference;

static Reference reference_of(const json_t *volume)
{
    json_t *given = json_at(volume, "spec.dataSource.objectRef");
    const char *namespace = json_text_at(given, "namespace");
    if (!object_kind(given))
        return (Reference){ KIND_DISK, object_namespace(volume),
                            json_text_at(volume, "spec.virtualDiskName") };
    return (Reference){ object_kind(given)->id,
                        text_is_empty(namespace) ? object_namespace(volume) : namespace,
                        json_text_at(given, "name") };
}

static json_t *look_up(const ReconcileContext *ctx, Reference reference)
{
    return reference.name
               ? store_find(ctx->agent->store, reference.kind, reference.namespace, reference.name)
               : NULL;
}

static gboolean has_content(const json_t *volume)
{
    return json_at(volume, volume_is_image(volume) ? "status.format" : "status.provisioned") !=
           NULL;
}

void source_link(const json_t *volume, Links *links)
{
    const char *reading = json_text_at(volume, "status.reading");
    const char *awaits = json_text_at(volume, "status.awaits");
    const char *writer = json_text_at(volume, "status.writer");
    if (reading) {
        links_add(links, LINK_HOLDS, g_strdup(reading));
        links_add(links, LINK_HOLDS, disk_reading_target(reading));
    }
    if (awaits)
        links_add(links, LINK_HOLDS, g_strdup(awaits));
    if (writer)
        links_add(links, LINK_FOLLOWS, g_strdup(writer));

    Reference source = reference_of(volume);
    /* A migrated disk names an image of another host. */
    gboolean is_overlay = json_at(volume, "status.base") && kind_is_image(source.kind) &&
                          !json_at(volume, "status.base.origin");
    if (source.name && (is_overlay || !has_content(volume)))
        links_add(links, is_overlay ? LINK_HOLDS : LINK_FOLLOWS,
                  object_key_for(source.kind, source.namespace, source.name));
}

/* A waiting volume includes its source's message, which would grow without limit in a cycle. */
static gboolean has_source_cycle(const ReconcileContext *ctx)
{
    const json_t *volume = ctx->object;
    for (int i = 0; i < MAX_CHAIN_LENGTH; i++) {
        volume = look_up(ctx, reference_of(volume));
        if (!volume || has_content(volume))
            return FALSE;
    }
    return TRUE;
}

/* A disk or snapshot can be copied until its removal begins, and the removal waits for copies. */
static gboolean is_being_removed(const json_t *source)
{
    return object_is_deleting(source) &&
           (volume_is_image(source) ||
            !json_text_is(source, "status.summary.state", "DeletionWaits") ||
            json_at(source, "status.discarded"));
}

/* QEMU keeps a lost file open, so a live snapshot can still read the data. */
static gboolean can_be_read(const ReconcileContext *ctx, const json_t *source)
{
    return condition_is_true(json_at(source, "status"), "Ready") ||
           (object_kind(ctx->object)->id == KIND_DISK_SNAPSHOT &&
            !json_text_is(source, "status.phase", "Migrating") &&
            json_at(disk_find_writer(ctx->agent, source), "status.run.confirmed"));
}

json_t *source_find(ReconcileContext *ctx)
{
    Reference reference = reference_of(ctx->object);
    json_t *source = look_up(ctx, reference);
    g_autofree char *key = object_key_for(reference.kind, reference.namespace, reference.name);
    gboolean is_held =
        source &&
        (json_text_is(ctx->object, "status.awaits", key) ||
         (has_content(source) && !is_being_removed(source) && !lock_find_holder(ctx->agent, key)));
    json_put_text(ctx->status, "awaits", is_held && !volume_is_image(source) ? key : NULL);
    json_put(ctx->status, "writer", NULL);
    if (is_held && can_be_read(ctx, source)) {
        condition_set(ctx->status, "DatasourceReady", TRUE, "DatasourceReady", NULL);
        return source;
    }
    if (has_source_cycle(ctx))
        status_report(ctx->status, "Pending", "SourceLoop", "Name another source.",
                      "its sources wait for one another in a cycle, or in a chain of more than %d",
                      MAX_CHAIN_LENGTH);
    else
        reconcile_wait_for_in(ctx,
                              kind_is_image(reference.kind) ? "ImageNotReady" : "SourceNotReady",
                              reference.kind, reference.namespace, reference.name);
    condition_set_from_summary(ctx->status, "DatasourceReady", FALSE);
    return NULL;
}

json_t *source_follow_writer(ReconcileContext *ctx, const json_t *source)
{
    json_t *vm = object_kind(source)->id == KIND_DISK ? disk_find_writer(ctx->agent, source) : NULL;
    g_autofree char *key = vm ? object_key(vm) : NULL;
    json_put_text(ctx->status, "writer", key);
    return vm;
}

gboolean source_is_idle(ReconcileContext *ctx, const json_t *source)
{
    json_t *vm = source_follow_writer(ctx, source);
    if (vm) {
        g_autofree char *arguments = object_arguments(vm);
        g_autofree char *tip = g_strdup_printf(
            "Stop it (dvpnode stop %s), or use a VirtualDiskSnapshot as the source.", arguments);
        status_report(ctx->status, "Pending", "SourceInUse", tip,
                      "virtualmachine/%s is running and writes to virtualdisk/%s, so a copy would "
                      "not be consistent",
                      object_name(vm), object_name(source));
    } else if (json_at(source, "status.targetCapacity")) {
        status_report(ctx->status, "Pending", "SourceGrows", NULL, "virtualdisk/%s is growing",
                      object_name(source));
    } else {
        return TRUE;
    }
    condition_set_from_summary(ctx->status, "DatasourceReady", FALSE);
    return FALSE;
}

void source_begin_reading(ReconcileContext *ctx, const json_t *source)
{
    g_autofree char *key = object_key(source);
    json_put_text(ctx->status, "reading", key);
}

void source_end_reading(ReconcileContext *ctx)
{
    json_put(ctx->status, "reading", NULL);
    json_put(ctx->status, "writer", NULL);
}

void source_release(ReconcileContext *ctx)
{
    source_end_reading(ctx);
    json_put(ctx->status, "awaits", NULL);
}

json_t *source_being_read(const ReconcileContext *ctx)
{
    const char *key = json_text_at(ctx->status, "reading");
    return key ? store_get(ctx->agent->store, key) : NULL;
}
