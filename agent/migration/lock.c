#include "agent/migration/lock.h"
#include "agent/host/allocator.h"
#include "agent/migration/protocol/migration.h"
#include "base/error.h"

static char *format_direction(const Migration *migration)
{
    return g_strconcat(migration_is_outgoing(migration) ? "moving to " : "arriving from ",
                       migration->spec.peer, NULL);
}

/* The message is the same in every state, so that the switchover has little to commit. */
void migration_report_locked(ReconcileContext *ctx, const Migration *migration)
{
    const Summary *summary = &migration->status.summary;
    KindId kind = ctx->object->kind->id;
    g_autofree char *direction = format_direction(migration);
    if (summary->tip)
        status_report_summary(ctx->object, summary);
    else
        status_report(ctx->object, REASON_MIGRATING, NULL, "it is %s", direction);
    ctx->object->status.phase = PHASE_MIGRATING;

    gboolean is_vm_or_instance = kind == KIND_VM || kind == KIND_INSTANCE;
    gboolean keeps_running = migration_is_outgoing(migration) && !summary->tip;
    if (is_vm_or_instance && !keeps_running)
        condition_set_from_summary(ctx->object, "Running", FALSE);
    /* A disk is never Ready while it is locked, so that nothing starts to read it. */
    if (!keeps_running || kind == KIND_DISK)
        condition_set_from_summary(ctx->object, "Ready", FALSE);
    if (kind != KIND_VM)
        return;
    condition_set_from_summary(ctx->object, "Migrating", TRUE);
    migration_describe(ctx->runtime, migration, ctx->vm);
    allocator_leave_queue(&ctx->vm->status);
    allocator_mark_refreshed(ctx->host->allocator, ctx->task->key);
    /* The migration makes the cached domain info stale. */
    task_drop_cache(ctx->task);
}

static gboolean check_lock(const Runtime *runtime, AnyObject object, gboolean is_deletion,
                           GError **error)
{
    g_autofree char *key = object_key(object);
    const Migration *migration = lock_find_holder(runtime, key);
    MigrationState state = migration_state(migration);
    gboolean can_cancel = migration_fsm_next(state, ON_GIVE_UP) != state;
    if (!migration || (is_deletion && (can_cancel || typed_is_set(&migration->status.failure))))
        return TRUE;
    g_autofree char *label = object_label(object);
    g_autofree char *direction = format_direction(migration);
    return fail(error, ERROR_CONFLICT, "%s is %s, and cannot be %s now; %s", label, direction,
                is_deletion ? "deleted" : "changed",
                can_cancel ? "wait, or run dvpnode migrate --cancel on the source"
                           : "see dvpnode get migrations");
}

gboolean migration_allows_edit(const Runtime *runtime, AnyObject object, GError **error)
{
    return check_lock(runtime, object, FALSE, error);
}

gboolean migration_allows_deletion(const Runtime *runtime, AnyObject object, GError **error)
{
    return check_lock(runtime, object, TRUE, error);
}
