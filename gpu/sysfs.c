#include "gpu/sysfs.h"

#include <gio/gio.h>

#include "base/error.h"

typedef struct {
    gboolean done;
    char *complaint;
    GError *error;
} Outcome;

static void on_ended(GObject *child, GAsyncResult *result, gpointer data)
{
    Outcome *outcome = data;
    g_subprocess_communicate_utf8_finish(G_SUBPROCESS(child), result, NULL, &outcome->complaint,
                                         &outcome->error);
    outcome->done = TRUE;
}

static gboolean cancel(gpointer cancellable)
{
    g_cancellable_cancel(cancellable);
    return G_SOURCE_REMOVE;
}

static Outcome communicate(GSubprocess *child, const char *input, unsigned timeout_s)
{
    Outcome outcome = { 0 };
    g_autoptr(GMainContext) context = g_main_context_new();
    g_autoptr(GMainContextPusher) pusher G_GNUC_UNUSED = g_main_context_pusher_new(context);
    g_autoptr(GCancellable) cancellable = g_cancellable_new();
    g_autoptr(GSource) deadline = g_timeout_source_new(timeout_s * 1000);
    g_source_set_callback(deadline, cancel, cancellable, NULL);
    g_source_attach(deadline, context);
    g_subprocess_communicate_utf8_async(child, input, cancellable, on_ended, &outcome);
    while (!outcome.done)
        g_main_context_iteration(context, TRUE);
    g_source_destroy(deadline);
    /* What was cancelled lets go of its pipes on the next turn. */
    while (g_main_context_iteration(context, FALSE))
        continue;
    return outcome;
}

gboolean sysfs_write(const char *path, const char *text, unsigned timeout_s, GError **error)
{
    g_autofree char *target = g_strconcat("of=", path, NULL);
    g_autofree char *line = g_strconcat(text, "\n", NULL);
    g_autoptr(GSubprocess) child =
        g_subprocess_new(G_SUBPROCESS_FLAGS_STDIN_PIPE | G_SUBPROCESS_FLAGS_STDERR_PIPE, error,
                         "dd", target, "conv=nocreat", "status=none", NULL);
    if (!child)
        return FALSE;
    Outcome outcome = communicate(child, line, timeout_s);
    g_autofree char *complaint = outcome.complaint;
    g_autoptr(GError) failure = outcome.error;
    if (!failure)
        return g_subprocess_get_successful(child) ||
               fail(error, ERROR_FAILED, "%s", g_strstrip(complaint));

    g_subprocess_force_exit(child);
    if (g_error_matches(failure, G_IO_ERROR, G_IO_ERROR_CANCELLED))
        return fail(error, ERROR_EXPIRED, "a write to %s did not end in %u s", path, timeout_s);
    return fail(error, ERROR_FAILED, "cannot write to %s: %s", path, failure->message);
}
