/* Updates restored volumes from their files. A file gets its final name only when it is complete,
 * so an existing file is provisioned, whatever the backup and the records say. */
#include "agent/controllers/storage/disk.h"
#include "agent/controllers/storage/storage_class.h"
#include "agent/recovery/recovery.h"
#include "agent/runtime/admission.h"
#include "api/quantity.h"
#include "base/text.h"
#include "disks/dir.h"

static const char *dir_of(const Recovery *recovery, const json_t *class)
{
    return config_disk_dir(recovery->agent.config, json_text_at(class, "parameters.folder"));
}

static void put_capacity(json_t *status, gint64 bytes)
{
    g_autofree char *capacity = quantity_format(bytes);
    json_put_text(status, "capacity", capacity);
    json_put(status, "targetCapacity", NULL);
}

static void put_file(json_t *status, const json_t *class, const Disk *file)
{
    static const char *const unfinished[] = { "base",    "staged", "awaits",
                                              "reading", "writer", "guest" };
    for (size_t i = 0; i < G_N_ELEMENTS(unfinished); i++)
        json_put(status, unfinished[i], NULL);
    g_autofree char *base = file->base_path ? g_path_get_basename(file->base_path) : NULL;
    json_put_text(status, "storageClassName", object_name(class));
    json_put_text(status, "folder", json_text_at(class, "parameters.folder"));
    put_capacity(status, file->size_bytes);
    json_put_text(status, "format", file->format);
    json_put(status, "provisioned", json_true());
    json_put_text(status, "progress", "100%");
    if (base)
        json_put(
            status, "base",
            json_pack("{s:s%, s:s*}", "id", base, strcspn(base, "."), "format", file->base_format));
}

/* Returns the volume's file in the class's directory. The path is NULL if there is none. */
static Disk find_file(const Recovery *recovery, const json_t *class, const char *uid)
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
static GPtrArray *list_likely_classes(const Recovery *recovery, const json_t *volume)
{
    const Store *store = recovery->agent.store;
    json_t *source = store_find(store, KIND_DISK, object_namespace(volume),
                                json_text_at(volume, "spec.virtualDiskName"));
    const char *names[] = { storage_class_default(store),
                            json_text_at(source, "status.storageClassName"),
                            json_text_at(volume, DISK_CLASS),
                            json_text_at(volume, "status.storageClassName") };
    GPtrArray *classes = store_list(store, KIND_STORAGE_CLASS, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (names[i])
            g_ptr_array_insert(classes, 0, store_find(store, KIND_STORAGE_CLASS, NULL, names[i]));
    return classes;
}

static void recover_volume_status(Recovery *recovery, json_t *volume)
{
    g_autoptr(GPtrArray) classes = list_likely_classes(recovery, volume);
    json_t *status = json_at(volume, "status");
    for (guint i = 0; i < classes->len; i++) {
        g_auto(Disk) file = find_file(recovery, classes->pdata[i], object_uid(volume));
        if (!file.path || !disk_examine(&file, NULL))
            continue;
        put_file(status, classes->pdata[i], &file);
        /* The guest is known to have been frozen only if the snapshot required that. */
        if (object_kind(volume)->id == KIND_DISK_SNAPSHOT)
            json_put(status, "consistent",
                     json_boolean(json_is_true(json_at(volume, "spec.requiredConsistency"))));
        else if (storage_class_preallocates(classes->pdata[i]))
            json_put(status, "preallocated", json_true());
        return;
    }
}

/* Restores the status of a disk's image from the backing file named in the overlay's header. */
static void recover_image_status(Recovery *recovery, const json_t *disk)
{
    Store *store = recovery->agent.store;
    json_t *source = json_at(disk, "spec.dataSource.objectRef"), *status = json_at(disk, "status");
    if (!source || !volume_is_image(source) || !json_at(status, "base") ||
        json_at(status, "base.origin"))
        return;
    g_autoptr(json_t) image = json_deep_copy(store_find(
        store, object_kind(source)->id, object_namespace(disk), json_text_at(source, "name")));
    const char *id = json_text_at(status, "base.id"), *format = json_text_at(status, "base.format");
    g_auto(Disk) file = { config_cache_path(recovery->agent.config, id), g_intern_string(format) };
    if (!image || json_at(image, "status.format") || !format || !disk_examine(&file, NULL))
        return;
    ImageInfo info = { .format = file.format,
                       .stored_format = file.format,
                       .virtual_bytes = file.size_bytes,
                       .stored_bytes = disk_used_bytes(file.path) };
    image_record_content(json_at(image, "status"), id, &info);
    store_put(store, image);
}

static void examine_volume(Recovery *recovery, const json_t *stored)
{
    Store *store = recovery->agent.store;
    g_autoptr(json_t) volume = json_deep_copy(stored);
    json_t *status = json_at(volume, "status");
    if (!volume_is_provisioned(status))
        recover_volume_status(recovery, volume);
    g_auto(Disk) file = volume_file(recovery->agent.config, volume, status);
    gint64 bytes = file.path && volume_is_provisioned(status) ? disk_read_size(&file) : -1;
    if (bytes > volume_bytes(status) && !json_at(status, "targetCapacity"))
        put_capacity(status, bytes);

    g_autofree char *arguments = object_arguments(volume);
    if (volume_is_provisioned(status) && bytes < 0 &&
        !json_at(volume, "metadata.ownerReferences") && !object_is_deleting(volume))
        NOTE(recovery, "%s has no file, so it may have been deleted or migrated since the backup",
             arguments);

    /* The disk may have migrated with its VM, and belong to another host by now. */
    json_t *class = storage_class_of(store, status);
    if (object_kind(volume)->id == KIND_DISK && storage_class_is_shared(class) && bytes >= 0 &&
        (!recovery_has_record(recovery, volume) || json_text_is(status, "phase", "Migrating")))
        json_put(status, "keepsFile", json_true());
    if (!json_same(volume, stored))
        store_put(store, volume);
    recover_image_status(recovery, volume);
}

void recovery_examine_volumes(Recovery *recovery)
{
    static const KindId volume_kinds[] = { KIND_DISK, KIND_DISK_SNAPSHOT };
    for (size_t i = 0; i < G_N_ELEMENTS(volume_kinds); i++) {
        g_autoptr(GPtrArray) volumes = store_list(recovery->agent.store, volume_kinds[i], NULL);
        for (guint j = 0; j < volumes->len; j++)
            examine_volume(recovery, volumes->pdata[j]);
    }
}

gboolean recovery_may_have_file(const Recovery *recovery, const json_t *volume)
{
    json_t *status = json_at(volume, "status");
    if (!volume_is_planned(status))
        return FALSE;
    g_auto(Disk) file = volume_file(recovery->agent.config, volume, status);
    g_autofree char *dir = file.path ? g_path_get_dirname(file.path) : NULL;
    return !dir || !dir_check_marker(dir, NULL) || g_file_test(file.path, G_FILE_TEST_EXISTS);
}

/* Without an object, nothing would keep the file's backing image in the cache. */
static void adopt_file(Recovery *recovery, const json_t *class, const char *name, json_t *known)
{
    g_autofree char *uid = g_strndup(name, strcspn(name, "."));
    if (!g_uuid_string_is_valid(uid) || !text_matches(name, "^[^.]*\\.(qcow2|raw)$") ||
        json_object_get(known, uid))
        return;
    json_object_set(known, uid, json_true());
    g_auto(Disk) file = { g_build_filename(dir_of(recovery, class), name, NULL),
                          g_intern_string(strchr(name, '.') + 1) };
    g_autofree char *disk_name = g_strconcat(RECOVERED_PREFIX, uid, NULL);
    g_autoptr(json_t) disk = object_new(KIND_DISK, DEFAULT_NAMESPACE, disk_name);
    g_autoptr(GError) error = NULL;
    g_autoptr(Problems) problems = problems_new();
    gboolean is_readable = disk_examine(&file, &error);
    g_autofree char *size = quantity_format(file.size_bytes);
    json_put_text(disk, DISK_SIZE, size);
    json_put_text(disk, DISK_CLASS, object_name(class));
    if (!is_readable || !admit_create(&recovery->agent, disk, problems, &error)) {
        NOTE(recovery, "%s has no record, and is left alone: %s", file.path, error->message);
        return;
    }
    json_put_text(disk, "metadata.uid", uid);
    put_file(json_at(disk, "status"), class, &file);
    store_put(recovery->agent.store, disk);
    NOTE(recovery, "virtualdisk/%s is created for a file of %s that had no record", disk_name,
         size);
}

/* A shared directory also contains the files of other hosts. */
static gboolean is_shared(const GPtrArray *classes, const json_t *class)
{
    for (guint i = 0; i < classes->len; i++)
        if (json_same_at(classes->pdata[i], class, "parameters.folder") &&
            storage_class_is_shared(classes->pdata[i]))
            return TRUE;
    return FALSE;
}

void recovery_adopt_files(Recovery *recovery)
{
    g_autoptr(json_t) known = json_object();
    recovery_collect(recovery, KIND_DISK, "metadata.uid", known);
    recovery_collect(recovery, KIND_DISK_SNAPSHOT, "metadata.uid", known);
    g_autoptr(GPtrArray) classes = store_list(recovery->agent.store, KIND_STORAGE_CLASS, NULL);
    for (guint i = 0; i < classes->len; i++) {
        const json_t *class = classes->pdata[i];
        const char *dir = dir_of(recovery, class);
        g_autoptr(GDir) files = dir && !is_shared(classes, class) ? g_dir_open(dir, 0, NULL) : NULL;
        for (const char *name; files && (name = g_dir_read_name(files));)
            adopt_file(recovery, class, name, known);
    }
}
