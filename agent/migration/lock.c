#include "agent/migration/lock.h"
#include "agent/host/allocator.h"
#include "agent/migration/protocol/migration.h"
#include "base/error.h"

static char *format_direction(const json_t *migration)
{
    return g_strconcat(migration_is_outgoing(migration) ? "moving to " : "arriving from ",
                       json_text_at(migration, "spec.peer"), NULL);
}

/* The message is the same in every state, so that the switchover has little to commit. */
void migration_report_locked(ReconcileContext *ctx, const json_t *migration)
{
    json_t *status = ctx->status, *summary = json_at(migration, "status.summary");
    KindId kind = object_kind(ctx->object)->id;
    const char *tip = json_text_at(summary, "tip");
    g_autofree char *direction = format_direction(migration);
    if (tip)
        status_report(status, "Migrating", json_text_at(summary, "state"), tip, "%s",
                      json_text_at(summary, "message"));
    else
        status_report(status, "Migrating", "Migrating", NULL, "it is %s", direction);

    gboolean is_vm_or_instance = kind == KIND_VM || kind == KIND_INSTANCE;
    gboolean keeps_running = migration_is_outgoing(migration) && !tip;
    if (is_vm_or_instance && !keeps_running)
        condition_set_from_summary(status, "Running", FALSE);
    /* A disk is never Ready while it is locked, so that nothing starts to read it. */
    if (!keeps_running || kind == KIND_DISK)
        condition_set_from_summary(status, "Ready", FALSE);
    if (kind != KIND_VM)
        return;
    condition_set_from_summary(status, "Migrating", TRUE);
    json_put(status, "migrationState", migration_describe(ctx->agent, migration));
    allocator_leave_queue(status);
    allocator_mark_refreshed(ctx->agent->allocator, ctx->task->key);
    /* The migration makes the cached domain info stale. */
    task_drop_cache(ctx->task);
}

static gboolean check_lock(const Agent *agent, const json_t *object, gboolean is_deletion,
                           GError **error)
{
    g_autofree char *key = object_key(object);
    json_t *migration = lock_find_holder(agent, key);
    MigrationState state = migration_state(migration);
    gboolean can_cancel = migration_fsm_next(state, ON_GIVE_UP) != state;
    if (!migration || (is_deletion && (can_cancel || json_at(migration, "status.failure"))))
        return TRUE;
    g_autofree char *label = object_label(object);
    g_autofree char *direction = format_direction(migration);
    return fail(error, ERROR_CONFLICT, "%s is %s, and cannot be %s now; %s", label, direction,
                is_deletion ? "deleted" : "changed",
                can_cancel ? "wait, or run dvpnode migrate --cancel on the source"
                           : "see dvpnode get migrations");
}

gboolean migration_allows_edit(const Agent *agent, const json_t *object, GError **error)
{
    return check_lock(agent, object, FALSE, error);
}

gboolean migration_allows_deletion(const Agent *agent, const json_t *object, GError **error)
{
    return check_lock(agent, object, TRUE, error);
}
