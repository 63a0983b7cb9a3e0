#include "cli/common/await.h"

#include "api/quantity.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/common/interrupt.h"
#include "cli/output/progress_bar.h"
#include "cli/output/terminal.h"

enum {
    RECONNECT_DELAY_MS = 100,
    /* Allows the object to be read once, even with a timeout of zero. */
    MIN_CALL_MS = 1000,
    /* No progress is shown for a wait shorter than this. */
    PROGRESS_DELAY_MS = 300,
};

typedef struct {
    AwaitTest test;
    gpointer data;
    gint64 deadline_us;
    const Object *target;
    gint64 started_us;
    Client *client;
    Object *object;
    gboolean synchronized;
    gboolean done;
    GError *error;
} AwaitState;

static void show_migration(const Operation *operation, double percent)
{
    const OperationMigration *migration = &operation->status.migration;
    g_autofree char *amount = quantity_format_roughly(migration->bytes_per_second);
    g_autoptr(GString) speed = g_string_new(amount);
    g_string_append(speed, "B/s");
    if (migration->throttle_percent)
        g_string_append_printf(speed, ", throttle %d%%", (int)migration->throttle_percent);
    if (migration->disk_write_limit_bytes_per_second)
        g_string_append(speed, ", writes limited");
    progress_bar_draw(operation->spec.virtual_machine_name, percent, speed->str);
}

static void show_bar(const Object *object, double percent)
{
    const Volume *volume = object->kind->type == &volume_type_info ? as_volume(object) : NULL;
    if (object->kind->id == KIND_VM_OPERATION)
        show_migration(as_operation(object), percent);
    else
        progress_bar_draw(object_name(object), percent,
                          OR_EMPTY(volume)->status.download_speed.current);
}

static void show_progress(const AwaitState *state)
{
    const Object *object = state->object;
    const CommonStatus *status = &OR_EMPTY(object)->status;
    const char *progress = status->progress, *reason = status->summary.message;
    g_autofree char *label = object_label(state->target);
    if (state->done ||
        g_get_monotonic_time() - state->started_us < PROGRESS_DELAY_MS * G_TIME_SPAN_MILLISECOND)
        return;
    if (!state->synchronized)
        reason = "the agent does not answer";
    else if (!reason)
        reason = object ? "it has not changed yet" : "it does not exist";
    /* An operation's name is generated, and its message already names the VM. */
    else if (object_kind(object)->id == KIND_VM_OPERATION)
        g_clear_pointer(&label, g_free);

    gboolean is_working = status->phase == PHASE_IN_PROGRESS || status->phase == PHASE_PROVISIONING;
    if (object && progress && is_working && !status->summary.tip && !g_str_equal(progress, "100%"))
        show_bar(object, g_ascii_strtod(progress, NULL));
    else
        progress_bar_draw_wait(label, reason, state->started_us);
}

static void on_tick(gpointer data)
{
    const AwaitState *state = data;
    if (interrupt_is_pending())
        client_abort(state->client);
    else
        show_progress(state);
}

static gboolean on_event(const char *type, json_t *object, gpointer data)
{
    AwaitState *state = data;
    if (g_str_equal(type, "BOOKMARK")) {
        state->synchronized = TRUE;
    } else {
        object_unref(state->object);
        state->object = g_str_equal(type, "DELETED") ? NULL : object_from_json(object);
    }
    if (!state->synchronized)
        return FALSE;
    state->done = state->test(state->object, state->data, &state->error);
    return state->done || g_get_monotonic_time() >= state->deadline_us;
}

static gboolean fail_timed_out(AnyObject target, const Object *object, GError **error)
{
    g_autofree char *label = object_label(target);
    const char *message = object ? object->status.summary.message : "it does not exist";
    const char *tip = OR_EMPTY(object)->status.summary.tip;
    return fail(error, ERROR_FAILED, "timed out waiting for %s%s%s%s%s", label, message ? ": " : "",
                message ? message : "", tip ? ". " : "", tip ? tip : "");
}

void await_limit_calls(Client *client, gint64 deadline_us)
{
    client_set_timeout(client, MAX((deadline_us - g_get_monotonic_time()) / 1000 + 1, MIN_CALL_MS));
}

gboolean await_object(Client *client, AnyObject target, AwaitTest test, gpointer data,
                      gint64 deadline_us, GError **error)
{
    g_autofree char *path = kind_path(object_kind(target), NULL, object_namespace(target), NULL);
    g_autofree char *url =
        g_strconcat(path, "?watch=true&sendInitialEvents=true&fieldSelector=metadata.name%3D",
                    object_name(target), NULL);
    gint64 started_us = g_get_monotonic_time();
    for (;;) {
        AwaitState state = { test, data, deadline_us, target.object, started_us, client };
        g_autoptr(GError) cause = NULL;
        await_limit_calls(client, deadline_us);
        client_set_ticker(client, on_tick, &state);
        client_watch(client, url, on_event, &state, &cause);
        client_set_ticker(client, NULL, NULL);
        client_set_timeout(client, CLIENT_TIMEOUT_MS);
        progress_bar_clear();
        g_autoptr(Object) last = state.object;
        if (state.error)
            g_propagate_error(error, state.error);
        if (state.done)
            return !state.error;
        if (interrupt_is_pending())
            return fail(error, ERROR_FAILED, "interrupted");

        gboolean timed_out = g_get_monotonic_time() >= deadline_us;
        if (timed_out && state.synchronized)
            return fail_timed_out(target, last, error);
        if (timed_out || !client_can_retry_watch(cause)) {
            g_propagate_error(error, g_steal_pointer(&cause));
            return FALSE;
        }
        show_progress(&(AwaitState){ .target = target.object, .started_us = started_us });
        g_usleep(RECONNECT_DELAY_MS * G_TIME_SPAN_MILLISECOND);
    }
}

void await_print_tip(AnyObject object, AnyObject before)
{
    const Summary *summary = &object.object->status.summary;
    if (summary->tip && !text_equal(summary->tip, OR_EMPTY(before.object)->status.summary.tip))
        say("waiting: %s. %s", summary->message, summary->tip);
}
