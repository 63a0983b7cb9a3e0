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
} SourceName;

static SourceName reference_of(const Volume *volume)
{
    const ObjectRef *given = &volume->spec.data_source.object_ref;
    if (!given->kind)
        return (SourceName){ KIND_DISK, object_namespace(volume), volume->spec.virtual_disk_name };
    return (SourceName){ given->kind->id,
                         text_is_empty(given->namespace) ? object_namespace(volume)
                                                         : given->namespace,
                         given->name };
}

static const Volume *look_up(const ReconcileContext *ctx, SourceName reference)
{
    return reference.name ? as_volume(store_find(ctx->runtime->store, reference.kind,
                                                 reference.namespace, reference.name))
                          : NULL;
}

static gboolean has_content(const Volume *volume)
{
    return volume_is_image(volume) ? volume->status.format != NULL : volume->status.provisioned;
}

void source_link(const Volume *volume, Links *links)
{
    const char *reading = volume->status.reading;
    const char *awaits = volume->status.awaits;
    const char *writer = volume->status.writer;
    if (reading) {
        links_add(links, LINK_HOLDS, g_strdup(reading));
        links_add(links, LINK_HOLDS, disk_reading_target(reading));
    }
    if (awaits)
        links_add(links, LINK_HOLDS, g_strdup(awaits));
    if (writer)
        links_add(links, LINK_FOLLOWS, g_strdup(writer));

    SourceName source = reference_of(volume);
    /* A migrated disk names an image of another host. */
    gboolean is_overlay = typed_is_set(&volume->status.base) && kind_is_image(source.kind) &&
                          !volume->status.base.origin;
    if (source.name && (is_overlay || !has_content(volume)))
        links_add(links, is_overlay ? LINK_HOLDS : LINK_FOLLOWS,
                  object_key_for(source.kind, source.namespace, source.name));
}

/* A waiting volume includes its source's message, which would grow without limit in a cycle. */
static gboolean has_source_cycle(const ReconcileContext *ctx)
{
    const Volume *volume = ctx->volume;
    for (int i = 0; i < MAX_CHAIN_LENGTH; i++) {
        volume = look_up(ctx, reference_of(volume));
        if (!volume || has_content(volume))
            return FALSE;
    }
    return TRUE;
}

/* A disk or snapshot can be copied until its removal begins, and the removal waits for copies. */
static gboolean is_being_removed(const Volume *source)
{
    return object_is_deleting(source) &&
           (volume_is_image(source) || source->status.summary.state != REASON_DELETION_WAITS ||
            source->status.discarded);
}

/* QEMU keeps a lost file open, so a live snapshot can still read the data. */
static gboolean can_be_read(const ReconcileContext *ctx, const Volume *source)
{
    return condition_is_true(source, "Ready") ||
           (object_kind(ctx->object)->id == KIND_DISK_SNAPSHOT &&
            source->status.phase != PHASE_MIGRATING &&
            OR_EMPTY(disk_find_writer(ctx->runtime, source))->status.run.confirmed);
}

const Volume *source_find(ReconcileContext *ctx)
{
    SourceName reference = reference_of(ctx->volume);
    const Volume *source = look_up(ctx, reference);
    g_autofree char *key = object_key_for(reference.kind, reference.namespace, reference.name);
    gboolean is_held = source && (text_equal(as_volume(ctx->stored)->status.awaits, key) ||
                                  (has_content(source) && !is_being_removed(source) &&
                                   !lock_find_holder(ctx->runtime, key)));
    text_set(&ctx->volume->status.awaits, is_held && !volume_is_image(source) ? key : NULL);
    text_set(&ctx->volume->status.writer, NULL);
    if (is_held && can_be_read(ctx, source)) {
        condition_set(ctx->object, "DatasourceReady", TRUE, "DatasourceReady", NULL);
        return source;
    }
    if (has_source_cycle(ctx))
        status_report(ctx->object, REASON_SOURCE_LOOP, "Name another source.",
                      "its sources wait for one another in a cycle, or in a chain of more than %d",
                      MAX_CHAIN_LENGTH);
    else
        blocker_report(ctx->object,
                       blocker_wait_for(ctx->runtime->store,
                                        kind_is_image(reference.kind) ? REASON_IMAGE_NOT_READY
                                                                      : REASON_SOURCE_NOT_READY,
                                        reference.kind, reference.namespace, reference.name));
    condition_set_from_summary(ctx->object, "DatasourceReady", FALSE);
    return NULL;
}

const Vm *source_follow_writer(ReconcileContext *ctx, const Volume *source)
{
    const Vm *vm =
        object_kind(source)->id == KIND_DISK ? disk_find_writer(ctx->runtime, source) : NULL;
    text_take(&ctx->volume->status.writer, vm ? object_key(vm) : NULL);
    return vm;
}

gboolean source_is_idle(ReconcileContext *ctx, const Volume *source)
{
    const Vm *vm = source_follow_writer(ctx, source);
    if (vm) {
        g_autofree char *arguments = object_arguments(vm);
        g_autofree char *tip = g_strdup_printf(
            "Stop it (dvpnode stop %s), or use a VirtualDiskSnapshot as the source.", arguments);
        status_report(ctx->object, REASON_SOURCE_IN_USE, tip,
                      "virtualmachine/%s is running and writes to virtualdisk/%s, so a copy would "
                      "not be consistent",
                      object_name(vm), object_name(source));
    } else if (source->status.target_capacity) {
        status_report(ctx->object, REASON_SOURCE_GROWS, NULL, "virtualdisk/%s is growing",
                      object_name(source));
    } else {
        return TRUE;
    }
    condition_set_from_summary(ctx->object, "DatasourceReady", FALSE);
    return FALSE;
}

void source_begin_reading(ReconcileContext *ctx, const Volume *source)
{
    text_take(&ctx->volume->status.reading, object_key(source));
}

void source_end_reading(ReconcileContext *ctx)
{
    text_set(&ctx->volume->status.reading, NULL);
    text_set(&ctx->volume->status.writer, NULL);
}

void source_release(ReconcileContext *ctx)
{
    source_end_reading(ctx);
    text_set(&ctx->volume->status.awaits, NULL);
}

const Volume *source_being_read(const ReconcileContext *ctx)
{
    const char *key = ctx->volume->status.reading;
    return key ? as_volume(store_get(ctx->runtime->store, key)) : NULL;
}
