#include "cli/common/migration.h"

#include "base/error.h"
#include "cli/common/await.h"
#include "cli/common/targets.h"

#define VM_NAME_FIELD "spec.virtualMachineName"

enum {
    /* A dry run queries the peers, and the agent's timeout for those is configurable. */
    DRY_RUN_TIMEOUT_MS = 15 * 60 * 1000,
};

typedef struct {
    const json_t *operation;
    json_t *last; /* The latest version seen. */
} OperationTracker;

json_t *migration_op_new(const char *type, const json_t *vm, const char *to)
{
    g_autofree char *verb = g_ascii_strdown(type, -1);
    json_t *operation =
        json_pack("{s:{s:s+++, s:s}, s:{s:s, s:s}}", "metadata", "generateName", verb, "-",
                  object_name(vm), "-", "namespace", object_namespace(vm), "spec",
                  "virtualMachineName", object_name(vm), "type", type);
    if (to)
        json_put(operation, "spec.migrate.nodeSelector",
                 json_pack("{s:s}", "kubernetes.io/hostname", to));
    return operation;
}

json_t *migration_op_submit(Client *client, const json_t *operation, gboolean dry_run,
                            GError **error)
{
    g_autofree char *path =
        kind_path(&kinds[KIND_VM_OPERATION], NULL, object_namespace(operation), NULL);
    g_autofree char *url = g_strconcat(path, dry_run ? "?dryRun=All" : "", NULL);
    client_set_timeout(client, dry_run ? DRY_RUN_TIMEOUT_MS : CLIENT_TIMEOUT_MS);
    json_t *response = client_call(client, "POST", url, operation, NULL, error);
    client_set_timeout(client, CLIENT_TIMEOUT_MS);
    return response;
}

static gboolean is_finished(const json_t *operation)
{
    return json_at(operation, "status.finishedAt") ||
           json_text_is(operation, "status.phase", "Completed");
}

json_t *migration_op_list_unfinished(const json_t *operations, const json_t *vm)
{
    json_t *unfinished = json_array(), *each;
    size_t i;
    json_array_foreach (operations, i, each)
        if ((json_text_is(each, "spec.type", "Migrate") ||
             json_text_is(each, "spec.type", "Evict")) &&
            json_text_is(each, VM_NAME_FIELD, object_name(vm)) &&
            json_same_at(each, vm, "metadata.namespace") && !is_finished(each))
            json_array_append(unfinished, each);
    return unfinished;
}

/* Records the latest version of the operation. Returns FALSE if it has been deleted. */
static gboolean track(OperationTracker *tracker, const json_t *operation)
{
    if (!json_same_at(operation, tracker->operation, "metadata.uid"))
        return FALSE;
    if (!is_finished(operation))
        await_print_tip(operation, tracker->last);
    json_decref(tracker->last);
    tracker->last = json_incref((json_t *)operation);
    return TRUE;
}

static gboolean has_ended(const json_t *operation, gpointer tracker, GError **error)
{
    if (track(tracker, operation))
        return is_finished(operation);
    return !fail(error, ERROR_NOT_FOUND,
                 "the operation was deleted before it ended; see whether the VM is still here "
                 "with: dvpnode get vm");
}

json_t *migration_op_await(Client *client, const json_t *operation, gint64 deadline_us,
                           GError **error)
{
    OperationTracker tracker = { operation };
    if (!await_object(client, operation, has_ended, &tracker, deadline_us, error))
        g_clear_pointer(&tracker.last, json_decref);
    return tracker.last;
}

gboolean migration_op_cancel(Client *client, const json_t *operation, GError **error)
{
    g_autofree char *path = object_path(operation);
    g_autoptr(GError) cause = NULL;
    g_autoptr(json_t) response = client_call(client, "DELETE", path, NULL, NULL, &cause);
    if (response || error_is(cause, ERROR_NOT_FOUND))
        return TRUE;
    g_propagate_error(error, g_steal_pointer(&cause));
    return FALSE;
}

static gboolean is_gone(const json_t *operation, gpointer tracker, GError **error G_GNUC_UNUSED)
{
    return !track(tracker, operation);
}

MigrationResult migration_op_await_cancelled(Client *client, const json_t *operation,
                                             gint64 deadline_us, GError **error)
{
    OperationTracker tracker = { operation };
    gboolean gone = await_object(client, operation, is_gone, &tracker, deadline_us, error);
    g_autoptr(json_t) last = tracker.last;
    if (!gone)
        return MIGRATION_RESULT_UNKNOWN;

    g_autofree char *path = kind_path(&kinds[KIND_VM], NULL, object_namespace(operation),
                                      json_text_at(operation, VM_NAME_FIELD));
    g_autoptr(GError) cause = NULL;
    g_autoptr(json_t) vm = client_get(client, path, &cause);
    if (!vm && !error_is(cause, ERROR_NOT_FOUND)) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return MIGRATION_RESULT_UNKNOWN;
    }
    if (vm && !object_is_deleting(vm))
        return MIGRATION_RESULT_STAYED;
    return json_text_is(last, "status.phase", "Failed") ? MIGRATION_RESULT_DELETED
                                                        : MIGRATION_RESULT_MOVED;
}

const char *migration_op_describe_result(MigrationResult result)
{
    return result == MIGRATION_RESULT_STAYED  ? "stays: its migration is cancelled"
           : result == MIGRATION_RESULT_MOVED ? "had already moved"
                                              : "did not move, and has been deleted";
}

char *migration_op_describe_success(const json_t *operation)
{
    json_t *migration = json_at(operation, "status.migration");
    const char *target = json_text_at(migration, "target");
    GString *text = g_string_new("moved to ");
    g_string_append(text, target ? target : "another host");
    if (!json_is_true(json_at(migration, "live")))
        g_string_append(text, ", as a cold copy");
    else if (json_at(migration, "downtimeMilliseconds"))
        g_string_append_printf(text, ", with a downtime of %" G_GINT64_FORMAT " ms",
                               json_integer_at(migration, "downtimeMilliseconds"));
    return g_string_free(text, FALSE);
}

const char *migration_op_describe_mode(const json_t *operation)
{
    return !json_is_true(json_at(operation, "status.migration.live"))    ? "as a cold copy"
           : json_is_true(json_at(operation, "status.migration.forced")) ? "live and forced"
                                                                         : "live and safe";
}

char *migration_op_describe_blocker(const json_t *blocker)
{
    const char *host = json_text_at(blocker, "host");
    return g_strdup_printf("%s: %s (%s%s)", host ? host : "this host",
                           json_text_at(blocker, "message"), json_text_at(blocker, "reason"),
                           json_is_true(json_at(blocker, "transient")) ? ", for now" : "");
}
