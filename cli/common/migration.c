#include "cli/common/migration.h"

#include "base/error.h"
#include "base/text.h"
#include "cli/common/await.h"
#include "cli/common/operation.h"

enum {
    /* A dry run queries the peers, and the agent's timeout for those is configurable. */
    DRY_RUN_TIMEOUT_MS = 15 * 60 * 1000,
};

typedef struct {
    const Operation *operation;
    Operation *last; /* The latest version seen. */
} OperationTracker;

Operation *migration_op_new(OperationType type, const Vm *vm, const char *to)
{
    Operation *operation = operation_new(type, vm);
    map_set(&operation->spec.migrate.node_selector, HOST_NAME_LABEL, to);
    return operation;
}

Operation *migration_op_submit(Client *client, const Operation *operation, gboolean dry_run,
                               GError **error)
{
    client_set_timeout(client, dry_run ? DRY_RUN_TIMEOUT_MS : CLIENT_TIMEOUT_MS);
    Object *response = client_create_object(client, operation, dry_run, error);
    client_set_timeout(client, CLIENT_TIMEOUT_MS);
    return as_operation(response);
}

static gboolean is_finished(const Operation *operation)
{
    return operation->status.finished_at || operation->status.phase == PHASE_COMPLETED;
}

GPtrArray *migration_op_list_unfinished(const GPtrArray *operations, const Vm *vm)
{
    GPtrArray *unfinished = object_array_new();
    for (guint i = 0; i < operations->len; i++) {
        const Operation *each = operations->pdata[i];
        if ((each->spec.type == OPERATION_TYPE_MIGRATE ||
             each->spec.type == OPERATION_TYPE_EVICT) &&
            text_equal(each->spec.virtual_machine_name, object_name(vm)) &&
            text_equal(object_namespace(each), object_namespace(vm)) && !is_finished(each))
            g_ptr_array_add(unfinished, object_ref(each));
    }
    return unfinished;
}

/* Records the latest version of the operation. Returns FALSE if it has been deleted. */
static gboolean track(OperationTracker *tracker, const Operation *operation)
{
    if (!text_equal(object_uid(operation), object_uid(tracker->operation)))
        return FALSE;
    if (!is_finished(operation))
        await_print_tip(operation, tracker->last);
    object_unref(tracker->last);
    tracker->last = as_operation(object_ref(operation));
    return TRUE;
}

static gboolean has_ended(const Object *object, gpointer tracker, GError **error)
{
    if (track(tracker, as_operation(object)))
        return is_finished(as_operation(object));
    return !fail(error, ERROR_NOT_FOUND,
                 "the operation was deleted before it ended; see whether the VM is still here "
                 "with: dvpnode get vm");
}

Operation *migration_op_await(Client *client, const Operation *operation, gint64 deadline_us,
                              GError **error)
{
    OperationTracker tracker = { operation };
    if (!await_object(client, operation, has_ended, &tracker, deadline_us, error))
        g_clear_pointer(&tracker.last, object_unref);
    return tracker.last;
}

gboolean migration_op_cancel(Client *client, const Operation *operation, GError **error)
{
    g_autofree char *path = object_path(operation);
    g_autoptr(GError) cause = NULL;
    g_autoptr(json_t) response = client_call(client, "DELETE", path, NULL, NULL, &cause);
    if (response || error_is(cause, ERROR_NOT_FOUND))
        return TRUE;
    g_propagate_error(error, g_steal_pointer(&cause));
    return FALSE;
}

static gboolean is_gone(const Object *object, gpointer tracker, GError **error G_GNUC_UNUSED)
{
    return !track(tracker, as_operation(object));
}

MigrationResult migration_op_await_cancelled(Client *client, const Operation *operation,
                                             gint64 deadline_us, GError **error)
{
    OperationTracker tracker = { operation };
    gboolean gone = await_object(client, operation, is_gone, &tracker, deadline_us, error);
    g_autoptr(Operation) last = tracker.last;
    if (!gone)
        return MIGRATION_RESULT_UNKNOWN;

    g_autoptr(GError) cause = NULL;
    g_autoptr(Object) vm = client_get_object(client, KIND_VM, object_namespace(operation),
                                             operation->spec.virtual_machine_name, &cause);
    if (!vm && !error_is(cause, ERROR_NOT_FOUND)) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return MIGRATION_RESULT_UNKNOWN;
    }
    if (vm && !object_is_deleting(vm))
        return MIGRATION_RESULT_STAYED;
    return OR_EMPTY(last)->status.phase == PHASE_FAILED ? MIGRATION_RESULT_DELETED
                                                        : MIGRATION_RESULT_MOVED;
}

const char *migration_op_describe_result(MigrationResult result)
{
    return result == MIGRATION_RESULT_STAYED  ? "stays: its migration is cancelled"
           : result == MIGRATION_RESULT_MOVED ? "had already moved"
                                              : "did not move, and has been deleted";
}

char *migration_op_describe_success(const Operation *operation)
{
    const OperationMigration *migration = &operation->status.migration;
    GString *text = g_string_new("moved to ");
    g_string_append(text, migration->target ? migration->target : "another host");
    if (!migration->live)
        g_string_append(text, ", as a cold copy");
    else if (migration->has_downtime_milliseconds)
        g_string_append_printf(text, ", with a downtime of %" G_GINT64_FORMAT " ms",
                               migration->downtime_milliseconds);
    return g_string_free(text, FALSE);
}

const char *migration_op_describe_mode(const Operation *operation)
{
    return !operation->status.migration.live    ? "as a cold copy"
           : operation->status.migration.forced ? "live and forced"
                                                : "live and safe";
}

char *migration_op_describe_blocker(const MigrationBlocker *blocker)
{
    return g_strdup_printf("%s: %s (%s%s)", blocker->host ? blocker->host : "this host",
                           blocker->message, blocker->reason,
                           blocker->transient ? ", for now" : "");
}
