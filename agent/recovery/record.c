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

static gboolean is_recorded(const json_t *object)
{
    const Kind *kind = object_kind(object);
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

static gboolean has_changed_field(const json_t *fields, const json_t *other)
{
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)fields, key, value)
        if (text_index(derived_fields, key) < 0 && !json_same(value, json_object_get(other, key)))
            return TRUE;
    return FALSE;
}

/* A change of the spec shows in metadata.generation. */
static gboolean differ_at(const json_t *a, const json_t *b, const char *path)
{
    return has_changed_field(json_at(a, path), json_at(b, path)) ||
           has_changed_field(json_at(b, path), json_at(a, path));
}

static char *record_path(const Config *config, const json_t *object)
{
    g_autofree char *key = object_key(object);
    g_autofree char *name = g_compute_checksum_for_string(G_CHECKSUM_SHA256, key, -1);
    return g_build_filename(config->state_dir, RECOVERY_DIR, name, NULL);
}

/* Overwrites in place, because ext4 flushes a file that was emptied or renamed over another. */
static void write_record(const Config *config, const json_t *object)
{
    g_autofree char *path = record_path(config, object);
    g_autoptr(json_t) record = json_copy((json_t *)object);
    json_put(record, FORMAT_KEY, json_integer(DATABASE_FORMAT));
    g_autofree char *text = json_print(record);
    g_auto(Descriptor) fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    off_t length = (off_t)strlen(text);
    if (fd >= 0 && (write(fd, text, (size_t)length) != length || ftruncate(fd, length) != 0))
        unlink(path);
}

void recovery_record_notice_commit(const Agent *agent, const Change *change)
{
    json_t *after = change->after ? packed_open(change->after) : NULL;
    if (!is_recorded(after))
        return;
    json_t *before = change->before ? packed_open(change->before) : NULL;
    g_autofree char *key = object_key(after);
    /* Only the Host's taints matter, because they stop guests. */
    if (store_has(agent->store, key) &&
        (differ_at(before, after, "metadata") ||
         (object_kind(after)->id != KIND_HOST && differ_at(before, after, "status"))))
        write_record(agent->config, after);
}

void recovery_record_notice_removal(const Agent *agent, const json_t *object)
{
    g_autofree char *path = is_recorded(object) ? record_path(agent->config, object) : NULL;
    if (path)
        unlink(path);
}

void recovery_record_notice_load(const Agent *agent, const json_t *object)
{
    g_autofree char *path = is_recorded(object) ? record_path(agent->config, object) : NULL;
    if (path && (object_version(object) > store_revision(agent->store) - RECENT_REVISIONS ||
                 !g_file_test(path, G_FILE_TEST_EXISTS)))
        write_record(agent->config, object);
}

json_t *recovery_records_read(const Config *config, GError **error)
{
    g_autoptr(json_t) records = json_object();
    g_autofree char *dir = g_build_filename(config->state_dir, RECOVERY_DIR, NULL);
    g_autoptr(GDir) files = g_dir_open(dir, 0, NULL);
    for (const char *name; files && (name = g_dir_read_name(files));) {
        g_autofree char *text = file_read_in(dir, name);
        g_autoptr(json_t) record = text ? json_loads(text, JSON_DISABLE_EOF_CHECK, NULL) : NULL;
        if (json_integer_at(record, FORMAT_KEY) > DATABASE_FORMAT) {
            database_fail_newer(dir, json_integer_at(record, FORMAT_KEY), error);
            return NULL;
        }
        json_object_del(record, FORMAT_KEY);
        g_autofree char *key =
            is_recorded(record) && object_uid(record) ? object_key(record) : NULL;
        if (key)
            json_object_set(records, key, record);
    }
    return g_steal_pointer(&records);
}
