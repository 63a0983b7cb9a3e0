#include "gpu/sysfs.h"

#include <gio/gio.h>

#include "base/error.h"

typedef struct {
    gboolean done;
    char *stderr_text;
    GError *error;
} ChildResult;

static void on_child_done(GObject *child, GAsyncResult *result, gpointer data)
{
    ChildResult *child_result = data;
    g_subprocess_communicate_utf8_finish(G_SUBPROCESS(child), result, NULL,
                                         &child_result->stderr_text, &child_result->error);
    child_result->done = TRUE;
}

static gboolean cancel(gpointer cancellable)
{
    g_cancellable_cancel(cancellable);
    return G_SOURCE_REMOVE;
}

static ChildResult communicate(GSubprocess *child, const char *input, unsigned timeout_s)
{
    ChildResult child_result = { 0 };
    g_autoptr(GMainContext) context = g_main_context_new();
    g_autoptr(GMainContextPusher) pusher G_GNUC_UNUSED = g_main_context_pusher_new(context);
    g_autoptr(GCancellable) cancellable = g_cancellable_new();
    g_autoptr(GSource) deadline = g_timeout_source_new(timeout_s * 1000);
    g_source_set_callback(deadline, cancel, cancellable, NULL);
    g_source_attach(deadline, context);
    g_subprocess_communicate_utf8_async(child, input, cancellable, on_child_done, &child_result);
    while (!child_result.done)
        g_main_context_iteration(context, TRUE);
    g_source_destroy(deadline);
    /* Cancelled operations release their pipes in a later iteration. */
    while (g_main_context_iteration(context, FALSE))
        continue;
    return child_result;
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
    ChildResult child_result = communicate(child, line, timeout_s);
    g_autofree char *stderr_text = child_result.stderr_text;
    g_autoptr(GError) failure = child_result.error;
    if (!failure)
        return g_subprocess_get_successful(child) ||
               fail(error, ERROR_FAILED, "%s", g_strstrip(stderr_text));

    g_subprocess_force_exit(child);
    if (g_error_matches(failure, G_IO_ERROR, G_IO_ERROR_CANCELLED))
        return fail(error, ERROR_EXPIRED, "a write to %s did not end in %u s", path, timeout_s);
    return fail(error, ERROR_FAILED, "cannot write to %s: %s", path, failure->message);
}
