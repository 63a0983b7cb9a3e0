/* Updates restored volumes from their files. A file gets its final name only when it is complete,
 * so an existing file is provisioned, whatever the backup and the records say. */
#include "agent/controllers/storage/storage_class.h"
#include "agent/controllers/storage/volume.h"
#include "agent/recovery/recovery.h"
#include "agent/runtime/admission.h"
#include "api/quantity.h"
#include "base/text.h"
#include "disks/dir.h"

static const char *dir_of(const Recovery *recovery, const StorageClass *class)
{
    return config_disk_dir(recovery->runtime.config, class->parameters.folder);
}

static void put_capacity(VolumeStatus *status, gint64 bytes)
{
    text_take(&status->capacity, quantity_format(bytes));
    text_set(&status->target_capacity, NULL);
}

static void put_file(VolumeStatus *status, const StorageClass *class, const Disk *file)
{
    typed_clear(&status->base);
    typed_clear(&status->staged);
    typed_clear(&status->guest);
    text_set(&status->awaits, NULL);
    text_set(&status->reading, NULL);
    text_set(&status->writer, NULL);
    text_set(&status->storage_class_name, object_name(class));
    text_set(&status->folder, class->parameters.folder);
    put_capacity(status, file->size_bytes);
    text_set(&status->format, file->format);
    status->provisioned = TRUE;
    text_set(&status->progress, "100%");
    if (!file->base_path)
        return;
    g_autofree char *base = g_path_get_basename(file->base_path);
    text_take(&status->base.id, g_strndup(base, strcspn(base, ".")));
    text_set(&status->base.format, file->base_format);
}

/* Returns the volume's file in the class's directory. The path is NULL if there is none. */
static Disk find_file(const Recovery *recovery, const StorageClass *class, const char *uid)
{
    static const char *const formats[] = { "qcow2", "raw" };
    const char *dir = class ? dir_of(recovery, class) : NULL;
    for (size_t i = 0; dir && i < G_N_ELEMENTS(formats); i++) {
        g_autofree char *path = g_strdup_printf("%s/%s.%s", dir, uid, formats[i]);
        if (g_file_test(path, G_FILE_TEST_EXISTS))
            return (Disk){ g_steal_pointer(&path), formats[i] };
    }
    return (Disk){ 0 };
}

/* Several classes may share a directory, so the volume's most likely classes come first. */
static GPtrArray *list_likely_classes(const Recovery *recovery, const Volume *volume)
{
    const Store *store = recovery->runtime.store;
    const Volume *source = as_volume(
        store_find(store, KIND_DISK, object_namespace(volume), volume->spec.virtual_disk_name));
    const char *names[] = { storage_class_default_name(store),
                            OR_EMPTY(source)->status.storage_class_name,
                            volume->spec.persistent_volume_claim.storage_class_name,
                            volume->status.storage_class_name };
    GPtrArray *classes = store_list(store, KIND_STORAGE_CLASS, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (names[i])
            g_ptr_array_insert(classes, 0,
                               (gpointer)store_find(store, KIND_STORAGE_CLASS, NULL, names[i]));
    return classes;
}

static void recover_volume_status(Recovery *recovery, Volume *volume)
{
    g_autoptr(GPtrArray) classes = list_likely_classes(recovery, volume);
    VolumeStatus *status = &volume->status;
    for (guint i = 0; i < classes->len; i++) {
        g_auto(Disk) file = find_file(recovery, classes->pdata[i], object_uid(volume));
        if (!file.path || !disk_examine(&file, NULL))
            continue;
        put_file(status, classes->pdata[i], &file);
        /* The guest is known to have been frozen only if the snapshot required that. */
        if (object_kind(volume)->id == KIND_DISK_SNAPSHOT)
            optional_set(status, consistent, volume->spec.required_consistency);
        else if (storage_class_preallocates(classes->pdata[i]))
            status->preallocated = TRUE;
        return;
    }
}

/* Restores the status of a disk's image from the backing file named in the overlay's header. */
static void recover_image_status(Recovery *recovery, const Volume *disk)
{
    Store *store = recovery->runtime.store;
    const ObjectRef *source = &disk->spec.data_source.object_ref;
    const CachedFile *base = &disk->status.base;
    if (!source->kind || !kind_is_image(source->kind->id) || !typed_is_set(base) || base->origin)
        return;
    g_autoptr(Volume) image = as_volume(
        object_copy(store_find(store, source->kind->id, object_namespace(disk), source->name)));
    g_auto(Disk) file = { config_cache_path(recovery->runtime.config, base->id),
                          g_intern_string(base->format) };
    if (!image || image->status.format || !base->format || !disk_examine(&file, NULL))
        return;
    ImageInfo info = { .format = file.format,
                       .stored_format = file.format,
                       .virtual_bytes = file.size_bytes,
                       .stored_bytes = disk_used_bytes(file.path) };
    image_record_content(image, base->id, &info);
    store_put(store, image);
}

static void examine_volume(Recovery *recovery, const Volume *stored)
{
    Store *store = recovery->runtime.store;
    g_autoptr(Volume) volume = as_volume(object_copy(stored));
    VolumeStatus *status = &volume->status;
    if (!status->provisioned)
        recover_volume_status(recovery, volume);
    g_auto(Disk) file = volume_file(recovery->runtime.config, volume);
    gint64 bytes = file.path && status->provisioned ? disk_read_size(&file) : -1;
    if (bytes > volume_bytes(volume) && !status->target_capacity)
        put_capacity(status, bytes);

    g_autofree char *arguments = object_arguments(volume);
    if (status->provisioned && bytes < 0 && !volume->metadata.owner_references.len &&
        !object_is_deleting(volume))
        NOTE(recovery, "%s has no file, so it may have been deleted or migrated since the backup",
             arguments);

    /* The disk may have migrated with its VM, and belong to another host by now. */
    const StorageClass *class = storage_class_of(store, volume);
    if (object_kind(volume)->id == KIND_DISK && storage_class_is_shared(class) && bytes >= 0 &&
        (!recovery_has_record(recovery, volume) || status->phase == PHASE_MIGRATING))
        status->keeps_file = TRUE;
    if (!object_equal(volume, stored))
        store_put(store, volume);
    recover_image_status(recovery, volume);
}

void recovery_examine_volumes(Recovery *recovery)
{
    static const KindId volume_kinds[] = { KIND_DISK, KIND_DISK_SNAPSHOT };
    for (size_t i = 0; i < G_N_ELEMENTS(volume_kinds); i++) {
        g_autoptr(GPtrArray) volumes = store_list(recovery->runtime.store, volume_kinds[i], NULL);
        for (guint j = 0; j < volumes->len; j++)
            examine_volume(recovery, volumes->pdata[j]);
    }
}

gboolean recovery_may_have_file(const Recovery *recovery, const Volume *volume)
{
    if (!volume_is_planned(volume))
        return FALSE;
    g_auto(Disk) file = volume_file(recovery->runtime.config, volume);
    g_autofree char *dir = file.path ? g_path_get_dirname(file.path) : NULL;
    return !dir || !dir_check_marker(dir, NULL) || g_file_test(file.path, G_FILE_TEST_EXISTS);
}

/* Without an object, nothing would keep the file's backing image in the cache. */
static void adopt_file(Recovery *recovery, const StorageClass *class, const char *name,
                       GHashTable *known)
{
    g_autofree char *uid = g_strndup(name, strcspn(name, "."));
    if (!g_uuid_string_is_valid(uid) || !text_matches(name, "^[^.]*\\.(qcow2|raw)$") ||
        !g_hash_table_add(known, g_strdup(uid)))
        return;
    g_auto(Disk) file = { g_build_filename(dir_of(recovery, class), name, NULL),
                          g_intern_string(strchr(name, '.') + 1) };
    g_autofree char *disk_name = g_strconcat(RECOVERED_PREFIX, uid, NULL);
    g_autoptr(Volume) disk = as_volume(object_new(KIND_DISK, DEFAULT_NAMESPACE, disk_name));
    g_autoptr(GError) error = NULL;
    g_autoptr(Problems) problems = problems_new();
    gboolean is_readable = disk_examine(&file, &error);
    g_autofree char *size = quantity_format(file.size_bytes);
    text_set(&disk->spec.persistent_volume_claim.size, size);
    text_set(&disk->spec.persistent_volume_claim.storage_class_name, object_name(class));
    if (!is_readable || !admit_create(&recovery->runtime, disk, problems, &error)) {
        NOTE(recovery, "%s has no record, and is left alone: %s", file.path, error->message);
        return;
    }
    text_set(&disk->metadata.uid, uid);
    put_file(&disk->status, class, &file);
    store_put(recovery->runtime.store, disk);
    NOTE(recovery, "virtualdisk/%s is created for a file of %s that had no record", disk_name,
         size);
}

/* A shared directory also contains the files of other hosts. */
static gboolean is_shared(const GPtrArray *classes, const StorageClass *class)
{
    for (guint i = 0; i < classes->len; i++)
        if (text_equal(as_storage_class(classes->pdata[i])->parameters.folder,
                       class->parameters.folder) &&
            storage_class_is_shared(classes->pdata[i]))
            return TRUE;
    return FALSE;
}

void recovery_adopt_files(Recovery *recovery)
{
    g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    recovery_collect(recovery, KIND_DISK, known);
    recovery_collect(recovery, KIND_DISK_SNAPSHOT, known);
    g_autoptr(GPtrArray) classes = store_list(recovery->runtime.store, KIND_STORAGE_CLASS, NULL);
    for (guint i = 0; i < classes->len; i++) {
        const StorageClass *class = classes->pdata[i];
        const char *dir = dir_of(recovery, class);
        g_autoptr(GDir) files = dir && !is_shared(classes, class) ? g_dir_open(dir, 0, NULL) : NULL;
        for (const char *name; files && (name = g_dir_read_name(files));)
            adopt_file(recovery, class, name, known);
    }
}
