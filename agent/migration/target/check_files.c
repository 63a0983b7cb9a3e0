/* Decides where each file of an offered VM is stored on this host, and how it is transferred. */
#include "agent/controllers/storage/storage_class.h"
#include "agent/controllers/storage/volume.h"
#include "agent/migration/source/offer.h"
#include "agent/migration/target/check.h"
#include "agent/runtime/lock.h"
#include "api/quantity.h"
#include "model/migration_blockers.h"

enum {
    MAX_FILE_GIB = 4 * 1024 * 1024,
};

void incoming_file_free(gpointer data)
{
    IncomingFile *file = data;
    g_free(file->name);
    g_free(file->label);
    disk_clear(&file->disk);
    g_free(file);
}

/* Takes ownership of `disk`. */
static IncomingFile *add_file(IncomingCheck *check, const char *name, const char *label,
                              TransferMethod method, Disk disk)
{
    json_t *offered_file = json_object_get(check->offer.files, name);
    IncomingFile *file = g_new(IncomingFile, 1);
    *file = (IncomingFile){
        g_strdup(name),
        g_strdup(label),
        method,
        disk,
        CLAMP(json_integer_at(offered_file, "bytes"), 0, MAX_FILE_GIB * GIB),
        CLAMP(json_integer_at(offered_file, "usedBytes"), 0, MAX_FILE_GIB * GIB),
    };
    if (!offered_file && method != TRANSFER_SHARED)
        blockers_add(&check->blockers, "Invalid", "the offer lacks the file of %s", label);
    g_ptr_array_add(check->files, file);
    return file;
}

static gboolean has_cached(const Runtime *runtime, const char *id, const char *format)
{
    g_autofree char *target = volume_cache_target(id);
    g_autofree char *path = config_cache_path(runtime->config, id);
    const Volume *holder = as_volume(first_holder(runtime, target));
    return holder && !volume_cache_is_being_removed(runtime, id) &&
           g_strcmp0(volume_cache_format(holder), format) == 0 &&
           g_file_test(path, G_FILE_TEST_EXISTS);
}

static void request_cached(IncomingCheck *check, const Runtime *runtime, const char *name,
                           const char *id, const char *format)
{
    for (guint i = 0; i < check->files->len; i++)
        if (g_str_equal(((IncomingFile *)check->files->pdata[i])->name, name))
            return;
    g_autofree char *target = volume_cache_target(id);
    g_autoptr(GPtrArray) holders = relations_sources(runtime->relations, target, LINK_HOLDS);
    for (guint i = 0; i < holders->len; i++)
        if (lock_find_holder(runtime, holders->pdata[i]) ||
            volume_cache_is_being_removed(runtime, id))
            blockers_add(&check->blockers, BLOCKER_BUSY,
                         "an image that it needs is just arriving or being removed");
    Disk disk = { config_cache_path(runtime->config, id), g_intern_string(format) };
    add_file(check, name, "an image", TRANSFER_BY_AGENT, disk)->is_cached = TRUE;
}

/* A cache id vouches for the file's content, which cannot be verified here. A file from a peer
 * therefore gets a separate id, and is never mistaken for an image that this host imported. */
static void place_cached(IncomingCheck *check, const Runtime *runtime, const Volume *offered,
                         CachedFile *file)
{
    const char *origin = offer_cache_origin(offered);
    const char *format = volume_cache_format(offered);
    typed_set(file, &(CachedFile){ .id = origin, .format = format, .origin = origin });
    if (has_cached(runtime, origin, format))
        return;

    g_autofree char *id_input = g_strjoin(" ", object_uid(check->peer), origin, format, NULL);
    g_autofree char *id = g_compute_checksum_for_string(G_CHECKSUM_SHA256, id_input, -1);
    g_autofree char *name = g_strconcat(CACHE_FILE_PREFIX, origin, NULL);
    if (!has_cached(runtime, id, format))
        request_cached(check, runtime, name, id, format);
    text_set(&file->id, id);
}

void incoming_check_add_image(IncomingCheck *check, const Runtime *runtime, const Volume *offered,
                              Volume *image)
{
    place_cached(check, runtime, offered, &image->status.cache);
}

static const StorageClass *find_class(IncomingCheck *check, const Runtime *runtime,
                                      const Volume *disk, gboolean is_shared)
{
    const char *name = disk->status.storage_class_name;
    const StorageClass *class =
        as_storage_class(store_find(runtime->store, KIND_STORAGE_CLASS, NULL, name));
    const char *dir = config_disk_dir(runtime->config, OR_EMPTY(class)->parameters.folder);
    if (!class || object_is_deleting(class))
        blockers_add(&check->blockers, "StorageClass", "it has no storageclass/%s; create it",
                     name);
    else if (!dir || !condition_is_true(class, "Ready"))
        blockers_add(&check->blockers, "StorageClass", "its storageclass/%s is not ready: %s", name,
                     class->status.summary.message);
    else if (storage_class_is_shared(class) != is_shared)
        blockers_add(&check->blockers, "Sharing",
                     "storageclass/%s is shared on the %s only; make the two classes agree", name,
                     is_shared ? "source" : "target");
    else
        return class;
    return NULL;
}

void incoming_check_add_disk(IncomingCheck *check, const Runtime *runtime, const Volume *offered,
                             Volume *disk)
{
    gboolean is_shared = texts_contain(&check->offer.shared, object_uid(disk));
    const StorageClass *class = find_class(check, runtime, disk, is_shared);
    disk->status.provisioned = TRUE;
    text_set(&disk->status.folder, OR_EMPTY(class)->parameters.folder);
    if (offer_cache_origin(offered))
        place_cached(check, runtime, offered, &disk->status.base);
    if (!class)
        return;

    g_autofree char *name = g_strconcat(DISK_FILE_PREFIX, object_uid(disk), NULL);
    g_autofree char *label = object_label(disk);
    g_autofree char *serial = plan_disk_serial(object_uid(disk));
    gboolean is_in_use = check->offer.live && texts_contain(&check->offer.domain.serials, serial);
    add_file(check, name, label,
             is_shared   ? TRANSFER_SHARED
             : is_in_use ? TRANSFER_BY_QEMU
                         : TRANSFER_BY_AGENT,
             volume_file(runtime->config, disk));
}

void incoming_check_add_machine_files(IncomingCheck *check)
{
    g_auto(TextMap) paths = { 0 };
    offer_add_machine_files(check->config, object_uid(check->vm), &paths);
    list_foreach (entry, &paths)
        if (json_object_get(check->offer.files, entry->key))
            add_file(check, entry->key, entry->key, TRANSFER_BY_AGENT,
                     (Disk){ g_strdup(entry->value) });
}
