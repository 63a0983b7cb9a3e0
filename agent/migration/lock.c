/* The objects that a migration holds. */
#include "agent/migration/lock.h"
#include "agent/host/allocator.h"
#include "agent/migration/protocol/migration.h"
#include "base/error.h"

static char *tell_move(const json_t *record)
{
    return g_strconcat(record_is_outgoing(record) ? "moving to " : "arriving from ",
                       json_text_at(record, "spec.peer"), NULL);
}

/* The words stay the same from step to step, so that the handover has little to store. */
void migration_report_held(Pass *pass, const json_t *record)
{
    json_t *status = pass->status, *summary = json_at(record, "status.summary");
    KindId kind = object_kind(pass->object)->id;
    const char *tip = json_text_at(summary, "tip");
    g_autofree char *move = tell_move(record);
    if (tip)
        status_report(status, "Migrating", json_text_at(summary, "state"), tip, "%s",
                      json_text_at(summary, "message"));
    else
        status_report(status, "Migrating", "Migrating", NULL, "it is %s", move);

    gboolean is_node = kind == KIND_VM || kind == KIND_INSTANCE;
    gboolean runs_on = record_is_outgoing(record) && !tip;
    if (is_node && !runs_on)
        condition_set_from_summary(status, "Running", FALSE);
    /* Nothing may come to read a disk. */
    if (!runs_on || kind == KIND_DISK)
        condition_set_from_summary(status, "Ready", FALSE);
    if (kind != KIND_VM)
        return;
    condition_set_from_summary(status, "Migrating", TRUE);
    json_put(status, "migrationState", record_describe(pass->agent, record));
    room_leave_queue(status);
    room_notice_seen(pass->agent->room, pass->task->key);
    /* What was known of the domain will be out of date. */
    task_forget_memory(pass->task);
}

static gboolean check_hold(const Agent *agent, const json_t *object, gboolean deletes,
                           GError **error)
{
    g_autofree char *key = object_key(object);
    json_t *record = migration_holding(agent, key);
    Step step = record_step(record);
    gboolean can_cancel = custody_next(step, ON_GIVE_UP) != step;
    if (!record || (deletes && (can_cancel || json_at(record, "status.failure"))))
        return TRUE;
    g_autofree char *label = object_label(object);
    g_autofree char *move = tell_move(record);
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
