#include "agent/recovery.h"

#include "agent/admission.h"
#include "agent/builtins.h"
#include "agent/disk.h"
#include "agent/placement.h"
#include "api/quantity.h"
#include "base/text.h"
#include "vm/reservation.h"

#define RECOVERED "recovered-"

enum {
    /* No resourceVersion that a client has seen since the backup may come to mean something else.
     */
    SKIPPED_REVISIONS = 1000 * 1000 * 1000,
};

typedef struct {
    Agent agent; /* It has only the settings and the store. */
    GPtrArray *notes;
    GHashTable *known; /* The UIDs and addresses that objects have. */
} Recovery;

#define NOTE(recovery, ...) g_ptr_array_add((recovery)->notes, g_strdup_printf(__VA_ARGS__))

static void learn(Recovery *recovery, KindId kind, const char *path)
{
    g_autoptr(GPtrArray) objects = store_list(recovery->agent.store, kind, NULL);
    for (guint i = 0; i < objects->len; i++)
        if (json_text_at(objects->pdata[i], path))
            g_hash_table_add(recovery->known, g_strdup(json_text_at(objects->pdata[i], path)));
}

static void pause_object(Store *store, const json_t *object)
{
    g_autoptr(json_t) paused = json_deep_copy(object);
    if (!paused)
        return;
    object_annotate(paused, PAUSED_ANNOTATION, "true");
    store_put(store, paused);
}

/* It may have moved to another host, with a shared disk that this one still sees. */
static void pause_departed_machines(Recovery *recovery)
{
    Store *store = recovery->agent.store;
    g_autoptr(GPtrArray) machines = store_list(store, KIND_VM, NULL);
    for (guint i = 0; i < machines->len; i++) {
        const json_t *vm = machines->pdata[i];
        g_autofree char *folder = config_machine_folder(recovery->agent.config, object_uid(vm));
        if (g_file_test(folder, G_FILE_TEST_EXISTS) || object_is_deleting(vm) ||
            (!json_at(vm, "status.macAddress") && json_text_is(vm, "status.phase", "Stopped")))
            continue;
        json_t *instance = store_find(store, KIND_INSTANCE, object_namespace(vm), object_name(vm));
        json_t *owner = instance && object_is_owned_by(vm, instance) ? instance : NULL;
        g_autofree char *arguments = object_arguments(vm);
        NOTE(recovery,
             "%s%s paused: it has no files here, so it may have been deleted or have moved since",
             arguments, owner ? " and its instance are" : " is");
        pause_object(store, owner);
        pause_object(store, vm);
    }
}

/* It has been carried out since, and must not be again. */
static void drop_unfinished_operations(Recovery *recovery)
{
    Store *store = recovery->agent.store;
    g_autoptr(GPtrArray) operations = store_list(store, KIND_VM_OPERATION, NULL);
    for (guint i = 0; i < operations->len; i++) {
        g_autofree char *arguments = object_arguments(operations->pdata[i]);
        if (json_at(operations->pdata[i], "status.finishedAt"))
            continue;
        NOTE(recovery, "%s is dropped: it was not finished", arguments);
        store_remove(store, operations->pdata[i]);
    }
}

static gboolean admit(Recovery *recovery, json_t *object, GError **error)
{
    g_autoptr(Problems) problems = problems_new();
    return admit_create(&recovery->agent, object, problems, error);
}

static void put_file(json_t *status, const json_t *class, const Disk *file)
{
    g_autofree char *capacity = quantity_format(file->size_bytes);
    g_autofree char *base = file->base_path ? g_path_get_basename(file->base_path) : NULL;
    json_put_text(status, "storageClassName", object_name(class));
    json_put_text(status, "folder", json_text_at(class, "parameters.folder"));
    json_put_text(status, "capacity", capacity);
    json_put_text(status, "format", file->format);
    json_put(status, "provisioned", json_true());
    if (base)
        json_put(
            status, "base",
            json_pack("{s:s%, s:s*}", "id", base, strcspn(base, "."), "format", file->base_format));
}

/* Without a record, nothing would keep the cached image that it rests on from being removed. */
static void adopt_disk(Recovery *recovery, const json_t *class, const char *folder,
                       const char *name)
{
    g_autofree char *uid = g_strndup(name, strcspn(name, "."));
    if (!g_uuid_string_is_valid(uid) || !text_matches(name, "^[^.]*\\.(qcow2|raw)$") ||
        !g_hash_table_add(recovery->known, g_strdup(uid)))
        return;
    g_auto(Disk) file = { g_build_filename(folder, name, NULL),
                          g_intern_string(strchr(name, '.') + 1) };
    g_autofree char *own_name = g_strconcat(RECOVERED, uid, NULL);
    g_autoptr(json_t) disk = object_new(KIND_DISK, DEFAULT_NAMESPACE, own_name);
    g_autoptr(GError) error = NULL;
    gboolean is_readable = disk_examine(&file, &error);
    g_autofree char *size = quantity_format(file.size_bytes);
    json_put_text(disk, DISK_SIZE, size);
    json_put_text(disk, DISK_CLASS, object_name(class));
    if (!is_readable || !admit(recovery, disk, &error)) {
        NOTE(recovery, "%s has no record, and is left alone: %s", file.path, error->message);
        return;
    }
    json_put_text(disk, "metadata.uid", uid);
    put_file(json_at(disk, "status"), class, &file);
    store_put(recovery->agent.store, disk);
    NOTE(recovery, "virtualdisk/%s is made for a file of %s that had no record", own_name, size);
}

/* A shared folder has the files of other hosts too. */
static gboolean is_shared(const GPtrArray *classes, const json_t *class)
{
    for (guint i = 0; i < classes->len; i++)
        if (json_same_at(classes->pdata[i], class, "parameters.folder") &&
            json_text_is(classes->pdata[i], "parameters.shared", "true"))
            return TRUE;
    return FALSE;
}

static void adopt_disks(Recovery *recovery)
{
    g_autoptr(GPtrArray) classes = store_list(recovery->agent.store, KIND_STORAGE_CLASS, NULL);
    for (guint i = 0; i < classes->len; i++) {
        const json_t *class = classes->pdata[i];
        const char *folder =
            config_disk_folder(recovery->agent.config, json_text_at(class, "parameters.folder"));
        g_autoptr(GDir) files =
            folder && !is_shared(classes, class) ? g_dir_open(folder, 0, NULL) : NULL;
        for (const char *name; files && (name = g_dir_read_name(files));)
            adopt_disk(recovery, class, folder, name);
    }
}

/* A guest that the store does not know may still have it. */
static void hold_addresses(Recovery *recovery)
{
    const Config *config = recovery->agent.config;
    /* With no subnet, every reservation counts: only libvirt knows the one that is in use. */
    Network network = { config->network_name, store_id(recovery->agent.store) };
    g_autoptr(GPtrArray) addresses = reservation_list_addresses(&network);
    for (guint i = 0; i < addresses->len; i++) {
        const char *address = addresses->pdata[i];
        g_autofree char *name = g_strdelimit(g_strconcat(RECOVERED, address, NULL), ".", '-');
        g_autoptr(json_t) holder = object_new(KIND_VM_ADDRESS, DEFAULT_NAMESPACE, name);
        json_put(holder, "spec", json_pack("{s:s, s:s}", "type", "Static", "staticIP", address));
        if (g_hash_table_contains(recovery->known, address) || !admit(recovery, holder, NULL))
            continue;
        json_put_text(holder, "status.address", address);
        store_put(recovery->agent.store, holder);
        NOTE(recovery, "virtualmachineipaddress/%s keeps an address that had no record", name);
    }
}

static void note_unknown_machines(Recovery *recovery)
{
    g_autofree char *path = config_machine_folder(recovery->agent.config, "");
    g_autoptr(GDir) folders = g_dir_open(path, 0, NULL);
    for (const char *uid; folders && (uid = g_dir_read_name(folders));)
        if (!g_hash_table_contains(recovery->known, uid))
            NOTE(recovery, "the domain %s and the folder %s%s have no record, and are left alone",
                 uid, path, uid);
}

void recovery_adjust(const Config *config, Store *store, GPtrArray *notes)
{
    g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Recovery recovery = { { .config = config, .store = store }, notes, known };
    store_skip_revisions(store, SKIPPED_REVISIONS);
    builtins_ensure(&recovery.agent, NULL);
    /* The revision is stored only along with a write. */
    g_autoptr(json_t) host = json_deep_copy(placement_host(store));
    if (host)
        store_put(store, host);

    learn(&recovery, KIND_VM, "metadata.uid");
    learn(&recovery, KIND_DISK, "metadata.uid");
    learn(&recovery, KIND_DISK_SNAPSHOT, "metadata.uid");
    learn(&recovery, KIND_VM, "status.reservedAddress");
    learn(&recovery, KIND_VM_ADDRESS, "status.address");
    pause_departed_machines(&recovery);
    drop_unfinished_operations(&recovery);
    adopt_disks(&recovery);
    hold_addresses(&recovery);
    note_unknown_machines(&recovery);
}
