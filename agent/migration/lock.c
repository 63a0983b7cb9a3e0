/* The objects that a migration holds. */
#include "agent/migration/lock.h"
#include "agent/host/allocator.h"
#include "agent/migration/protocol/migration.h"
#include "base/error.h"

static char *format_move(const json_t *migration)
{
    return g_strconcat(migration_is_outgoing(migration) ? "moving to " : "arriving from ",
                       json_text_at(migration, "spec.peer"), NULL);
}

/* The words stay the same from step to step, so that the handover has little to store. */
void migration_report_locked(ReconcileContext *ctx, const json_t *migration)
{
    json_t *status = ctx->status, *summary = json_at(migration, "status.summary");
    KindId kind = object_kind(ctx->object)->id;
    const char *tip = json_text_at(summary, "tip");
    g_autofree char *move = format_move(migration);
    if (tip)
        status_report(status, "Migrating", json_text_at(summary, "state"), tip, "%s",
                      json_text_at(summary, "message"));
    else
        status_report(status, "Migrating", "Migrating", NULL, "it is %s", move);

    gboolean is_node = kind == KIND_VM || kind == KIND_INSTANCE;
    gboolean runs_on = migration_is_outgoing(migration) && !tip;
    if (is_node && !runs_on)
        condition_set_from_summary(status, "Running", FALSE);
    /* Nothing may come to read a disk. */
    if (!runs_on || kind == KIND_DISK)
        condition_set_from_summary(status, "Ready", FALSE);
    if (kind != KIND_VM)
        return;
    condition_set_from_summary(status, "Migrating", TRUE);
    json_put(status, "migrationState", migration_describe(ctx->agent, migration));
    allocator_leave_queue(status);
    allocator_mark_refreshed(ctx->agent->allocator, ctx->task->key);
    /* What was known of the domain will be out of date. */
    task_drop_cache(ctx->task);
}

static gboolean check_hold(const Agent *agent, const json_t *object, gboolean deletes,
                           GError **error)
{
    g_autofree char *key = object_key(object);
    json_t *migration = lock_find_holder(agent, key);
    MigrationState step = migration_state(migration);
    gboolean can_cancel = migration_fsm_next(step, ON_GIVE_UP) != step;
    if (!migration || (deletes && (can_cancel || json_at(migration, "status.failure"))))
        return TRUE;
    g_autofree char *label = object_label(object);
    g_autofree char *move = format_move(migration);
    return fail(error, ERROR_CONFLICT, "%s is %s, and cannot be %s now; %s", label, move,
                deletes ? "deleted" : "changed",
                can_cancel ? "wait, or run dvpnode migrate --cancel on the source"
                           : "see dvpnode get migrations");
}

gboolean migration_allows_edit(const Agent *agent, const json_t *object, GError **error)
{
    return check_hold(agent, object, FALSE, error);
}

gboolean migration_allows_deletion(const Agent *agent, const json_t *object, GError **error)
{
    return check_hold(agent, object, TRUE, error);
}
