#include "cli/await.h"

#include "api/object.h"
#include "base/error.h"
#include "cli/bar.h"

enum {
    RECONNECT_DELAY_MS = 100,
    /* Enough for one look, even with a time-out of zero. */
    LEAST_CALL_MS = 1000,
};

typedef struct {
    AwaitTest test;
    gpointer data;
    gint64 deadline_us;
    json_t *object;
    gboolean synchronized;
    gboolean over;
    GError *error;
} Awaiting;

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
    bar_draw_object(awaiting->object);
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

gboolean await_object(Client *client, const json_t *target, AwaitTest test, gpointer data,
                      gint64 deadline_us, GError **error)
{
    g_autofree char *path = kind_path(object_kind(target), NULL, object_namespace(target), NULL);
    g_autofree char *url =
        g_strconcat(path, "?watch=true&sendInitialEvents=true&fieldSelector=metadata.name%3D",
                    object_name(target), NULL);
    for (;;) {
        Awaiting awaiting = { test, data, deadline_us };
        g_autoptr(GError) cause = NULL;
        client_set_timeout(client,
                           MAX((deadline_us - g_get_monotonic_time()) / 1000 + 1, LEAST_CALL_MS));
        client_watch(client, url, on_event, &awaiting, &cause);
        bar_clear();
        g_autoptr(json_t) last = awaiting.object;
        if (awaiting.error)
            g_propagate_error(error, awaiting.error);
        if (awaiting.over)
            return !awaiting.error;

        gboolean late = g_get_monotonic_time() >= deadline_us;
        if (late && awaiting.synchronized)
            return fail_timed_out(target, last, error);
        if (late || (!error_is(cause, ERROR_UNREACHABLE) && !error_is(cause, ERROR_EXPIRED))) {
            g_propagate_error(error, g_steal_pointer(&cause));
            return FALSE;
        }
        g_usleep(RECONNECT_DELAY_MS * G_TIME_SPAN_MILLISECOND);
    }
}
