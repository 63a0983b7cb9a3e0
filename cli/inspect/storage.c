/* Reports the space used by each storage class and the image cache, and lists unowned files. */
#include "agent/controllers/storage/storage_class.h"
#include "agent/controllers/storage/volume.h"
#include "api/quantity.h"
#include "base/file.h"
#include "cli/inspect/inspect.h"
#include "cli/output/terminal.h"
#include "disks/dir.h"

static void add_to(json_t *item, const char *field, gint64 amount)
{
    json_put(item, field, json_integer(json_integer_at(item, field) + amount));
}

static json_t *describe_class(const Config *config, const json_t *class)
{
    const char *dir = config_disk_dir(config, json_text_at(class, "parameters.folder"));
    g_autoptr(GError) error = NULL;
    gboolean is_available = dir && dir_check_marker(dir, &error);
    json_t *item = json_pack("{s:s, s:O, s:O, s:b, s:O, s:b, s:i, s:i, s:i, s:i}", "name",
                             object_name(class), "format", json_at(class, "parameters.format"),
                             "provisioning", json_at(class, "parameters.provisioning"), "shared",
                             storage_class_is_shared(class), "reclaimPolicy",
                             json_at(class, "reclaimPolicy"), "available", is_available, "disks", 0,
                             "snapshots", 0, "usedBytes", 0, "promisedBytes", 0);
    json_put_text(item, "path", dir);
    if (is_available)
        json_put(item, "freeBytes", json_integer(dir_free_bytes(dir)));
    else if (json_at(class, "status.summary.tip"))
        json_put_text(item, "reason", json_text_at(class, "status.summary.message"));
    else
        json_put_text(item, "reason",
                      error ? error->message : "the configuration does not have its directory");
    return item;
}

static void count_volume(json_t *item, const json_t *volume, const Disk *file)
{
    gboolean is_disk = object_kind(volume)->id == KIND_DISK;
    gint64 used_bytes = disk_used_bytes(file->path);
    add_to(item, is_disk ? "disks" : "snapshots", 1);
    add_to(item, "usedBytes", used_bytes);
    add_to(item, "promisedBytes", is_disk ? file->size_bytes : used_bytes);
}

/* Takes ownership of `path`, which may be NULL. */
static void add_owned(GHashTable *owned, char *path)
{
    g_autofree char *given = path;
    if (given)
        g_hash_table_add(owned, g_path_get_basename(given));
}

/* File names contain a UID or a content ID, so the base name alone identifies the owner. */
static void account_files(const Config *config, const json_t *object, json_t *classes,
                          GHashTable *owned)
{
    json_t *status = json_at(object, "status");
    if (object_kind(object)->id == KIND_VM) {
        add_owned(owned, config_machine_dir(config, object_uid(object)));
        return;
    }
    KindId kind = object_kind(object)->id;
    if (kind != KIND_DISK && kind != KIND_DISK_SNAPSHOT && !kind_is_image(kind))
        return;
    g_auto(Disk) file = volume_file(config, object, status);
    if (volume_is_planned(status))
        count_volume(json_object_get(classes, json_text_at(status, "storageClassName")), object,
                     &file);
    add_owned(owned,
              file.path && !volume_is_provisioned(status) ? file_partial_path(file.path) : NULL);
    add_owned(owned, config_work_dir(config, object_uid(object)));
    add_owned(owned, g_steal_pointer(&file.path));
    add_owned(owned, g_steal_pointer(&file.base_path));
}

/* Adds the directory's unowned files to `report`, and returns the bytes that owned files use. */
static gint64 search_dir(const char *dir, GHashTable *owned, json_t *report)
{
    gint64 owned_bytes = 0;
    g_autoptr(GDir) entries = g_dir_open(dir, 0, NULL);
    if (!entries && g_file_test(dir, G_FILE_TEST_EXISTS))
        json_array_append_new(json_ensure_array(report, "unlistedFolders"), json_string(dir));
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(dir, name, NULL);
        if (g_hash_table_contains(owned, name)) {
            owned_bytes += disk_used_bytes(path);
        } else if (!g_str_equal(name, DIR_MARKER) && !g_str_equal(name, "lost+found")) {
            json_t *file = json_pack("{s:I}", "usedBytes", (json_int_t)disk_used_bytes(path));
            json_put_text(file, "path", path);
            json_array_append_new(json_at(report, "unownedFiles"), file);
        }
    }
    return owned_bytes;
}

static json_t *summarise(const Config *config, GPtrArray *objects, GHashTable *owned)
{
    g_autoptr(json_t) classes = json_object();
    json_t *items = json_array();
    for (guint i = 0; i < objects->len; i++) {
        if (object_kind(objects->pdata[i])->id != KIND_STORAGE_CLASS)
            continue;
        json_t *item = describe_class(config, objects->pdata[i]);
        json_object_set(classes, object_name(objects->pdata[i]), item);
        json_array_append_new(items, item);
    }
    for (guint i = 0; i < objects->len; i++)
        account_files(config, objects->pdata[i], classes, owned);
    return json_pack("{s:o}", "items", items);
}

json_t *inspect_storage_summary(const Config *config, GPtrArray *objects)
{
    g_autoptr(GHashTable) owned = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return summarise(config, objects, owned);
}

json_t *inspect_storage_report(const Config *config, GPtrArray *objects)
{
    g_autoptr(GHashTable) owned = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    json_t *report = summarise(config, objects, owned);
    json_put(report, "unownedFiles", json_array());
    g_autofree char *cache = g_build_filename(config->state_dir, "images", NULL);
    g_autofree char *machines = g_build_filename(config->state_dir, "vms", NULL);
    json_put(report, "imageCache",
             json_pack("{s:I, s:I}", "usedBytes", (json_int_t)search_dir(cache, owned, report),
                       "freeBytes", (json_int_t)MAX(dir_free_bytes(cache), 0)));
    json_put_text(report, "imageCache.path", cache);
    search_dir(machines, owned, report);

    g_autoptr(GList) dirs =
        g_list_sort(g_hash_table_get_values(config->disk_dirs), (GCompareFunc)strcmp);
    for (GList *each = dirs; each; each = each->next)
        if (!each->prev || !g_str_equal(each->prev->data, each->data))
            search_dir(each->data, owned, report);
    return report;
}

static void add_amount(Table *table, const json_t *item, const char *field)
{
    g_autofree char *text =
        json_at(item, field) ? quantity_format_roughly(json_integer_at(item, field)) : NULL;
    table_add_cell(table, text);
}

static void add_row(Table *table, const char *name, const json_t *item)
{
    g_autofree char *type =
        json_at(item, "format")
            ? g_strconcat(json_text_at(item, "format"), ",", json_text_at(item, "provisioning"),
                          json_is_true(json_at(item, "shared")) ? ",shared" : "", NULL)
            : NULL;
    g_autofree char *disks = json_at(item, "disks") ? json_print(json_at(item, "disks")) : NULL;
    table_add_row(table);
    table_add_cell(table, name);
    table_add_cell(table, type);
    table_add_cell(table, disks);
    add_amount(table, item, "usedBytes");
    add_amount(table, item, "promisedBytes");
    add_amount(table, item, "freeBytes");
    table_add_cell(table, json_text_at(item, "path"));
}

static void print_remarks(const json_t *item)
{
    const char *name = json_text_at(item, "name");
    gint64 unallocated_bytes =
        json_integer_at(item, "promisedBytes") - json_integer_at(item, "usedBytes");
    g_autofree char *unallocated = quantity_format_roughly(MAX(unallocated_bytes, 0));
    if (json_at(item, "reason"))
        print_line("%s is not available: %s", name, json_text_at(item, "reason"));
    else if (unallocated_bytes > json_integer_at(item, "freeBytes"))
        print_line("%s is overcommitted: its disks may take %s more, which is not free", name,
                   unallocated);
}

void inspect_storage_classes_table(const json_t *report)
{
    static const char *const headings[] = {
        "CLASS", "TYPE", "DISKS", "USED", "PROMISED", "FREE", "PATH",
    };
    g_autoptr(Table) table = table_new();
    table_add_row(table);
    for (size_t i = 0; i < G_N_ELEMENTS(headings); i++)
        table_add_cell(table, headings[i]);
    size_t i;
    json_t *item;
    json_array_foreach (json_at(report, "items"), i, item)
        add_row(table, json_text_at(item, "name"), item);
    if (json_at(report, "imageCache"))
        add_row(table, "(images)", json_at(report, "imageCache"));
    table_print(table, "");
    json_array_foreach (json_at(report, "items"), i, item)
        print_remarks(item);
}

void inspect_storage_table(const json_t *report)
{
    inspect_storage_classes_table(report);
    size_t i;
    json_t *item;
    g_autoptr(Table) files = table_new();
    json_array_foreach (json_at(report, "unownedFiles"), i, item) {
        table_add_row(files);
        add_amount(files, item, "usedBytes");
        table_add_cell(files, json_text_at(item, "path"));
    }
    print_line("%s", "");
    json_array_foreach (json_at(report, "unlistedFolders"), i, item)
        say("warning: cannot list %s; run this as root to see the files that nothing owns",
            json_string_value(item));
    if (files->len)
        print_line("Nothing on this host owns these files, and the agent leaves them alone:");
    else if (!json_at(report, "unlistedFolders"))
        print_line("Every file has an owner.");
    table_print(files, "  ");
}
