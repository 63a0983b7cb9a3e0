#include "cli/common/await.h"

#include "api/object.h"
#include "api/quantity.h"
#include "base/error.h"
#include "cli/common/interrupt.h"
#include "cli/output/progress_bar.h"
#include "cli/output/terminal.h"

enum {
    RECONNECT_DELAY_MS = 100,
    /* Enough for one look, even with a time-out of zero. */
    MIN_CALL_MS = 1000,
    /* A wait that is over by then is not shown. */
    UNSEEN_MS = 300,
};

typedef struct {
    AwaitTest test;
    gpointer data;
    gint64 deadline_us;
    const json_t *target;
    gint64 started_us;
    Client *client;
    json_t *object;
    gboolean synchronized;
    gboolean over;
    GError *error;
} Awaiting;

static void show_migration(const json_t *operation, const char *progress)
{
    json_t *migration = json_at(operation, "status.migration");
    gint64 throttle = json_integer_at(migration, "throttlePercent");
    g_autofree char *amount = quantity_format_roughly(json_integer_at(migration, "bytesPerSecond"));
    g_autofree char *speed =
        throttle ? g_strdup_printf("%sB/s, throttle %" G_GINT64_FORMAT "%%", amount, throttle)
                 : g_strconcat(amount, "B/s", NULL);
    progress_bar_draw(json_text_at(operation, "spec.virtualMachineName"),
                      g_ascii_strtod(progress, NULL), speed);
}

static void show(const Awaiting *awaiting)
{
    const json_t *object = awaiting->object;
    const char *progress = json_text_at(object, "status.progress");
    const char *reason = json_text_at(object, "status.summary.message");
    g_autofree char *label = object_label(awaiting->target);
    if (awaiting->over ||
        g_get_monotonic_time() - awaiting->started_us < UNSEEN_MS * G_TIME_SPAN_MILLISECOND)
        return;
    if (!awaiting->synchronized)
        reason = "the agent does not answer";
    else if (!reason)
        reason = object ? "it has not changed yet" : "it does not exist";
    /* An operation's name is made up, and its message names the machine. */
    else if (object_kind(object)->id == KIND_VM_OPERATION)
        g_clear_pointer(&label, g_free);

    gboolean advances =
        progress && !json_at(object, "status.summary.tip") && !g_str_equal(progress, "100%");
    if (advances && json_text_is(object, "status.phase", "InProgress"))
        show_migration(object, progress);
    else if (advances && json_text_is(object, "status.phase", "Provisioning"))
        progress_bar_draw(object_name(object), g_ascii_strtod(progress, NULL),
                          json_text_at(object, "status.downloadSpeed.current"));
    else
        progress_bar_draw_wait(label, reason, awaiting->started_us);
}

static void on_tick(gpointer data)
{
    const Awaiting *awaiting = data;
    if (interrupt_is_pending())
        client_abort(awaiting->client);
    else
        show(awaiting);
}

static gboolean on_event(const char *type, json_t *object, gpointer data)
{
    Awaiting *awaiting = data;
    if (g_str_equal(type, "BOOKMARK")) {
        awaiting->synchronized = TRUE;
    } else {
        json_decref(awaiting->object);
        awaiting->object = g_str_equal(type, "DELETED") ? NULL : json_incref(object);
    }
    if (!awaiting->synchronized)
        return FALSE;
    awaiting->over = awaiting->test(awaiting->object, awaiting->data, &awaiting->error);
    return awaiting->over || g_get_monotonic_time() >= awaiting->deadline_us;
}

static gboolean fail_timed_out(const json_t *target, const json_t *object, GError **error)
{
    g_autofree char *label = object_label(target);
    const char *message =
        object ? json_text_at(object, "status.summary.message") : "it does not exist";
    const char *tip = json_text_at(object, "status.summary.tip");
    return fail(error, ERROR_FAILED, "timed out waiting for %s%s%s%s%s", label, message ? ": " : "",
                message ? message : "", tip ? ". " : "", tip ? tip : "");
}

void await_limit_calls(Client *client, gint64 deadline_us)
{
    client_set_timeout(client, MAX((deadline_us - g_get_monotonic_time()) / 1000 + 1, MIN_CALL_MS));
}

gboolean await_object(Client *client, const json_t *target, AwaitTest test, gpointer data,
                      gint64 deadline_us, GError **error)
{
    g_autofree char *path = kind_path(object_kind(target), NULL, object_namespace(target), NULL);
    g_autofree char *url =
        g_strconcat(path, "?watch=true&sendInitialEvents=true&fieldSelector=metadata.name%3D",
                    object_name(target), NULL);
    gint64 started_us = g_get_monotonic_time();
    for (;;) {
        Awaiting awaiting = { test, data, deadline_us, target, started_us, client };
        g_autoptr(GError) cause = NULL;
        await_limit_calls(client, deadline_us);
        client_set_ticker(client, on_tick, &awaiting);
        client_watch(client, url, on_event, &awaiting, &cause);
        client_set_ticker(client, NULL, NULL);
        client_set_timeout(client, CLIENT_TIMEOUT_MS);
        progress_bar_clear();
        g_autoptr(json_t) last = awaiting.object;
        if (awaiting.error)
            g_propagate_error(error, awaiting.error);
        if (awaiting.over)
            return !awaiting.error;
        if (interrupt_is_pending())
            return fail(error, ERROR_FAILED, "interrupted");

        gboolean late = g_get_monotonic_time() >= deadline_us;
        if (late && awaiting.synchronized)
            return fail_timed_out(target, last, error);
        if (late || !client_may_watch_again(cause)) {
            g_propagate_error(error, g_steal_pointer(&cause));
            return FALSE;
        }
        show(&(Awaiting){ .target = target, .started_us = started_us });
        g_usleep(RECONNECT_DELAY_MS * G_TIME_SPAN_MILLISECOND);
    }
}

void await_explain(const json_t *object, const json_t *before)
{
    const char *tip = json_text_at(object, "status.summary.tip");
    if (tip && !json_same_at(object, before, "status.summary.tip"))
        say("waiting: %s. %s", json_text_at(object, "status.summary.message"), tip);
}
