/* Reports the space used by each storage class and the image cache, and lists unowned files. */
#include "agent/controllers/storage/storage_class.h"
#include "agent/controllers/storage/volume.h"
#include "api/quantity.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/inspect/inspect.h"
#include "cli/output/terminal.h"
#include "disks/dir.h"

static void add_class(ClassUsageList *items, const Config *config, const StorageClass *class)
{
    const char *dir = config_disk_dir(config, class->parameters.folder);
    g_autoptr(GError) error = NULL;
    const ClassUsage usage = {
        .name = object_name(class),
        .format = class->parameters.format,
        .provisioning = class->parameters.provisioning,
        .shared = storage_class_is_shared(class),
        .reclaim_policy = class->reclaim_policy,
        .available = dir && dir_check_marker(dir, &error),
        .path = dir,
    };
    ClassUsage *item = list_append(items, &usage);
    if (item->available)
        optional_set(item, free_bytes, dir_free_bytes(dir));
    else if (class->status.summary.tip)
        text_set(&item->reason, class->status.summary.message);
    else
        text_set(&item->reason,
                 error ? error->message : "the configuration does not have its directory");
}

static void count_volume(ClassUsageList *classes, const Volume *volume, const Disk *file)
{
    gboolean is_disk = volume->kind->id == KIND_DISK;
    list_foreach (item, classes) {
        if (!text_equal(item->name, volume->status.storage_class_name))
            continue;
        gint64 used_bytes = disk_used_bytes(file->path);
        item->disks += is_disk;
        item->snapshots += !is_disk;
        item->used_bytes += used_bytes;
        item->promised_bytes += is_disk ? file->size_bytes : used_bytes;
    }
}

/* Takes ownership of `path`, which may be NULL. */
static void add_owned(GHashTable *owned, char *path)
{
    g_autofree char *given = path;
    if (given)
        g_hash_table_add(owned, g_path_get_basename(given));
}

/* File names contain a UID or a content ID, so the base name alone identifies the owner. */
static void account_files(const Config *config, const Object *object, ClassUsageList *classes,
                          GHashTable *owned)
{
    KindId kind = object->kind->id;
    if (kind == KIND_VM) {
        add_owned(owned, config_machine_dir(config, object_uid(object)));
        return;
    }
    if (kind != KIND_DISK && kind != KIND_DISK_SNAPSHOT && !kind_is_image(kind))
        return;
    const Volume *volume = as_volume(object);
    g_auto(Disk) file = volume_file(config, volume);
    if (volume_is_planned(volume))
        count_volume(classes, volume, &file);
    add_owned(owned,
              file.path && !volume_is_provisioned(volume) ? file_partial_path(file.path) : NULL);
    add_owned(owned, config_work_dir(config, object_uid(object)));
    add_owned(owned, g_steal_pointer(&file.path));
    add_owned(owned, g_steal_pointer(&file.base_path));
}

/* Adds the directory's unowned files to `report`, and returns the bytes that owned files use. */
static gint64 search_dir(const char *dir, GHashTable *owned, StorageReport *report)
{
    gint64 owned_bytes = 0;
    g_autoptr(GDir) entries = g_dir_open(dir, 0, NULL);
    if (!entries && g_file_test(dir, G_FILE_TEST_EXISTS))
        texts_add(&report->unlisted_folders, dir);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(dir, name, NULL);
        if (g_hash_table_contains(owned, name)) {
            owned_bytes += disk_used_bytes(path);
        } else if (!g_str_equal(name, DIR_MARKER) && !g_str_equal(name, "lost+found")) {
            list_append(&report->unowned_files,
                        &(UnownedFile){ .used_bytes = disk_used_bytes(path), .path = path });
        }
    }
    return owned_bytes;
}

static StorageReport *summarise(const Config *config, GPtrArray *objects, GHashTable *owned)
{
    StorageReport *report = g_new0(StorageReport, 1);
    for (guint i = 0; i < objects->len; i++)
        if (object_kind(objects->pdata[i])->id == KIND_STORAGE_CLASS)
            add_class(&report->items, config, objects->pdata[i]);
    for (guint i = 0; i < objects->len; i++)
        account_files(config, objects->pdata[i], &report->items, owned);
    return report;
}

StorageReport *inspect_storage_summary(const Config *config, GPtrArray *objects)
{
    g_autoptr(GHashTable) owned = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return summarise(config, objects, owned);
}

StorageReport *inspect_storage_report(const Config *config, GPtrArray *objects)
{
    g_autoptr(GHashTable) owned = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    StorageReport *report = summarise(config, objects, owned);
    report->has_unowned_files = TRUE;
    g_autofree char *cache = g_build_filename(config->state_dir, "images", NULL);
    g_autofree char *machines = g_build_filename(config->state_dir, "vms", NULL);
    report->image_cache.used_bytes = search_dir(cache, owned, report);
    report->image_cache.free_bytes = MAX(dir_free_bytes(cache), 0);
    text_set(&report->image_cache.path, cache);
    search_dir(machines, owned, report);

    g_autoptr(GList) dirs =
        g_list_sort(g_hash_table_get_values(config->disk_dirs), (GCompareFunc)strcmp);
    for (GList *each = dirs; each; each = each->next)
        if (!each->prev || !g_str_equal(each->prev->data, each->data))
            search_dir(each->data, owned, report);
    return report;
}

static void add_amount(Table *table, gint64 bytes)
{
    g_autofree char *text = quantity_format_roughly(bytes);
    table_add_cell(table, text);
}

static void add_class_row(Table *table, const ClassUsage *item)
{
    g_autofree char *type = g_strjoin(",", storage_format_name(item->format),
                                      storage_provisioning_name(item->provisioning),
                                      item->shared ? "shared" : NULL, NULL);
    g_autofree char *disks = g_strdup_printf("%" G_GINT64_FORMAT, item->disks);
    g_autofree char *free = item->has_free_bytes ? quantity_format_roughly(item->free_bytes) : NULL;
    table_add_row(table);
    table_add_cell(table, item->name);
    table_add_cell(table, type);
    table_add_cell(table, disks);
    add_amount(table, item->used_bytes);
    add_amount(table, item->promised_bytes);
    table_add_cell(table, free);
    table_add_cell(table, item->path);
}

static void add_cache_row(Table *table, const ImageCacheUsage *cache)
{
    table_add_row(table);
    table_add_cell(table, "(images)");
    table_add_cell(table, NULL);
    table_add_cell(table, NULL);
    add_amount(table, cache->used_bytes);
    table_add_cell(table, NULL);
    add_amount(table, cache->free_bytes);
    table_add_cell(table, cache->path);
}

static void print_remarks(const ClassUsage *item)
{
    gint64 unallocated_bytes = item->promised_bytes - item->used_bytes;
    g_autofree char *unallocated = quantity_format_roughly(MAX(unallocated_bytes, 0));
    if (item->reason)
        print_line("%s is not available: %s", item->name, item->reason);
    else if (unallocated_bytes > item->free_bytes)
        print_line("%s is overcommitted: its disks can grow by %s, which is more than is free",
                   item->name, unallocated);
}

void inspect_storage_classes_table(const StorageReport *report)
{
    static const char *const headings[] = {
        "CLASS", "TYPE", "DISKS", "USED", "PROMISED", "FREE", "PATH",
    };
    g_autoptr(Table) table = table_new();
    table_add_row(table);
    for (size_t i = 0; i < G_N_ELEMENTS(headings); i++)
        table_add_cell(table, headings[i]);
    list_foreach (item, &report->items)
        add_class_row(table, item);
    if (report->image_cache.path)
        add_cache_row(table, &report->image_cache);
    table_print(table, "");
    list_foreach (item, &report->items)
        print_remarks(item);
}

void inspect_storage_table(const StorageReport *report)
{
    inspect_storage_classes_table(report);
    g_autoptr(Table) files = table_new();
    list_foreach (file, &report->unowned_files) {
        table_add_row(files);
        add_amount(files, file->used_bytes);
        table_add_cell(files, file->path);
    }
    print_line("%s", "");
    list_foreach (dir, &report->unlisted_folders)
        say("warning: cannot list %s; run this as root to see the files that nothing owns", *dir);
    if (files->len)
        print_line("Nothing on this host owns these files, and the agent leaves them alone:");
    else if (!report->unlisted_folders.len)
        print_line("Every file has an owner.");
    table_print(files, "  ");
}
