#include "agent/controllers/storage/source.h"

#include "agent/controllers/storage/disk_users.h"
#include "agent/controllers/storage/volume.h"
#include "agent/runtime/lock.h"
#include "base/text.h"

enum {
    LONGEST_CHAIN = 16,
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

static json_t *look_up(const Pass *pass, Reference reference)
{
    return reference.name
               ? store_find(pass->agent->store, reference.kind, reference.namespace, reference.name)
               : NULL;
}

static gboolean is_made(const json_t *volume)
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
    /* The image that a migrated disk names is another host's. */
    gboolean rests_on_it = json_at(volume, "status.base") && kind_is_image(source.kind) &&
                           !json_at(volume, "status.base.origin");
    if (source.name && (rests_on_it || !is_made(volume)))
        links_add(links, rests_on_it ? LINK_HOLDS : LINK_FOLLOWS,
                  object_key_for(source.kind, source.namespace, source.name));
}

/* Each passes on the message of the next, which in a circle would grow without end. */
static gboolean goes_in_a_circle(const Pass *pass)
{
    const json_t *volume = pass->object;
    for (int i = 0; i < LONGEST_CHAIN; i++) {
        volume = look_up(pass, reference_of(volume));
        if (!volume || is_made(volume))
            return FALSE;
    }
    return TRUE;
}

/* A disk or a snapshot can be copied until its removal begins, and that then waits for the copy. */
static gboolean is_leaving(const json_t *source)
{
    return object_is_deleting(source) &&
           (volume_is_image(source) ||
            !json_text_is(source, "status.summary.state", "DeletionWaits") ||
            json_at(source, "status.discarded"));
}

/* QEMU still has the data of a file that is gone, and a snapshot reads it from there. */
static gboolean can_be_read(const Pass *pass, const json_t *source)
{
    return condition_holds(json_at(source, "status"), "Ready") ||
           (object_kind(pass->object)->id == KIND_DISK_SNAPSHOT &&
            !json_text_is(source, "status.phase", "Migrating") &&
            json_at(disk_find_writer(pass->agent, source), "status.run.confirmed"));
}

json_t *source_find(Pass *pass)
{
    Reference reference = reference_of(pass->object);
    json_t *source = look_up(pass, reference);
    g_autofree char *key = object_key_for(reference.kind, reference.namespace, reference.name);
    gboolean is_held =
        source &&
        (json_text_is(pass->object, "status.awaits", key) ||
         (is_made(source) && !is_leaving(source) && !migration_holding(pass->agent, key)));
    json_put_text(pass->status, "awaits", is_held && !volume_is_image(source) ? key : NULL);
    json_put(pass->status, "writer", NULL);
    if (is_held && can_be_read(pass, source)) {
        condition_set(pass->status, "DatasourceReady", TRUE, "DatasourceReady", NULL);
        return source;
    }
    if (goes_in_a_circle(pass))
        status_report(pass->status, "Pending", "SourceLoop", "Name another source.",
                      "its sources wait for one another in a circle, or in a chain of more than %d",
                      LONGEST_CHAIN);
    else
        pass_wait_in(pass, kind_is_image(reference.kind) ? "ImageNotReady" : "SourceNotReady",
                     reference.kind, reference.namespace, reference.name);
    condition_set_from_summary(pass->status, "DatasourceReady", FALSE);
    return NULL;
}

json_t *source_follow_writer(Pass *pass, const json_t *source)
{
    json_t *vm =
        object_kind(source)->id == KIND_DISK ? disk_find_writer(pass->agent, source) : NULL;
    g_autofree char *key = vm ? object_key(vm) : NULL;
    json_put_text(pass->status, "writer", key);
    return vm;
}

gboolean source_is_at_rest(Pass *pass, const json_t *source)
{
    json_t *vm = source_follow_writer(pass, source);
    if (vm) {
        g_autofree char *arguments = object_arguments(vm);
        g_autofree char *tip = g_strdup_printf(
            "Stop it (dvpnode stop %s), or use a VirtualDiskSnapshot as the source.", arguments);
        status_report(pass->status, "Pending", "SourceInUse", tip,
                      "virtualmachine/%s is running and writes to virtualdisk/%s, so a copy would "
                      "not be consistent",
                      object_name(vm), object_name(source));
    } else if (json_at(source, "status.targetCapacity")) {
        status_report(pass->status, "Pending", "SourceGrows", NULL, "virtualdisk/%s is growing",
                      object_name(source));
    } else {
        return TRUE;
    }
    condition_set_from_summary(pass->status, "DatasourceReady", FALSE);
    return FALSE;
}

void source_begin_reading(Pass *pass, const json_t *source)
{
    g_autofree char *key = object_key(source);
    json_put_text(pass->status, "reading", key);
}

void source_end_reading(Pass *pass)
{
    json_put(pass->status, "reading", NULL);
    json_put(pass->status, "writer", NULL);
}

void source_let_go(Pass *pass)
{
    source_end_reading(pass);
    json_put(pass->status, "awaits", NULL);
}

json_t *source_being_read(const Pass *pass)
{
    const char *key = json_text_at(pass->status, "reading");
    return key ? store_get(pass->agent->store, key) : NULL;
}
