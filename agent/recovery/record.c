#include "agent/recovery/record.h"

#include <fcntl.h>

#include "api/object.h"
#include "base/file.h"
#include "base/text.h"

/* A record has the database's format version, because it is read when the database is lost. */
#define FORMAT_KEY "databaseFormat"

enum {
    /* The agent may have died after a commit but before it wrote that commit's records. */
    RECENT_REVISIONS = 1000,
};

const KindId recorded_kinds[] = {
    KIND_INSTANCE_GROUP, KIND_INSTANCE,      KIND_VM,    KIND_ATTACHMENT,    KIND_VM_ADDRESS,
    KIND_DISK,           KIND_DISK_SNAPSHOT, KIND_IMAGE, KIND_CLUSTER_IMAGE, KIND_HOST,
};
const size_t recorded_kind_count = G_N_ELEMENTS(recorded_kinds);

static gboolean is_recorded(AnyObject any)
{
    const Kind *kind = object_kind(any);
    for (size_t i = 0; kind && i < recorded_kind_count; i++)
        if (kind->id == recorded_kinds[i])
            return TRUE;
    return FALSE;
}

/* These fields change often and are recomputed at startup, so they do not cause a write. */
static const char *const derived_fields[] = {
    "summary",         "conditions",    "observedGeneration", "usedBy",
    "progress",        "downloadSpeed", "downloadedBytes",    "recommendedResources",
    "instances",       "replicas",      "readyReplicas",      "updatedReplicas",
    "waitingReplicas", "addresses",     "resourceVersion",    NULL,
};

static gboolean is_field_equal(const FieldInfo *field, gconstpointer a, gconstpointer b)
{
    return type_equal(field->type, G_STRUCT_MEMBER_P(a, field->offset),
                      G_STRUCT_MEMBER_P(b, field->offset)) &&
           (!field->has_offset || G_STRUCT_MEMBER(gboolean, a, field->has_offset) ==
                                      G_STRUCT_MEMBER(gboolean, b, field->has_offset));
}

/* A change of the spec shows in metadata.generation. */
static gboolean differ_at(const Object *a, const Object *b, const char *key)
{
    const FieldInfo *part = type_find_field(a->kind->type, key);
    const TypeInfo *type = part->type;
    for (const FieldInfo *field = type->fields; field < type->fields + type->count; field++)
        if (!is_field_equal(field, G_STRUCT_MEMBER_P(a, part->offset),
                            G_STRUCT_MEMBER_P(b, part->offset)) &&
            text_index(derived_fields, field->key) < 0)
            return TRUE;
    return FALSE;
}

static char *record_path(const Config *config, const Object *object)
{
    g_autofree char *key = object_key(object);
    g_autofree char *name = g_compute_checksum_for_string(G_CHECKSUM_SHA256, key, -1);
    return g_build_filename(config->state_dir, RECOVERY_DIR, name, NULL);
}

/* Overwrites in place, because ext4 flushes a file that was emptied or renamed over another. */
static void write_record(const Config *config, const Object *object)
{
    g_autofree char *path = record_path(config, object);
    g_autoptr(json_t) record = object_to_json(object);
    json_put(record, FORMAT_KEY, json_integer(DATABASE_FORMAT));
    g_autofree char *text = json_print(record);
    g_auto(Descriptor) fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    off_t length = (off_t)strlen(text);
    if (fd >= 0 && (write(fd, text, (size_t)length) != length || ftruncate(fd, length) != 0))
        unlink(path);
}

void recovery_record_notice_commit(const Runtime *runtime, const Change *change)
{
    const Object *before = change->before, *after = change->after;
    if (!is_recorded(after))
        return;
    g_autofree char *key = object_key(after);
    /* Only the Host's taints matter, because they stop guests. */
    if (store_has(runtime->store, key) &&
        (!before || differ_at(before, after, "metadata") ||
         (object_kind(after)->id != KIND_HOST && differ_at(before, after, "status"))))
        write_record(runtime->config, after);
}

void recovery_record_notice_removal(const Runtime *runtime, AnyObject any)
{
    g_autofree char *path = is_recorded(any) ? record_path(runtime->config, any.object) : NULL;
    if (path)
        unlink(path);
}

void recovery_record_notice_load(const Runtime *runtime, AnyObject any)
{
    g_autofree char *path = is_recorded(any) ? record_path(runtime->config, any.object) : NULL;
    if (path && (object_version(any) > store_revision(runtime->store) - RECENT_REVISIONS ||
                 !g_file_test(path, G_FILE_TEST_EXISTS)))
        write_record(runtime->config, any.object);
}

GHashTable *recovery_records_read(const Config *config, GError **error)
{
    g_autoptr(GHashTable) records =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, object_unref);
    g_autofree char *dir = g_build_filename(config->state_dir, RECOVERY_DIR, NULL);
    g_autoptr(GDir) files = g_dir_open(dir, 0, NULL);
    for (const char *name; files && (name = g_dir_read_name(files));) {
        g_autofree char *text = file_read_in(dir, name);
        g_autoptr(json_t) record = text ? json_loads(text, JSON_DISABLE_EOF_CHECK, NULL) : NULL;
        gint64 format = json_integer_at(record, FORMAT_KEY);
        if (format > DATABASE_FORMAT) {
            database_fail_newer(dir, format, error);
            return NULL;
        }
        json_object_del(record, FORMAT_KEY);
        g_autoptr(Object) object = object_from_json(record);
        if (is_recorded(object) && object_uid(object))
            g_hash_table_insert(records, object_key(object), object_ref(object));
    }
    return g_steal_pointer(&records);
}
