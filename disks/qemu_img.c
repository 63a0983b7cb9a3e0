#include "disks/qemu_img.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "api/quantity.h"
#include "base/error.h"
#include "base/file.h"
#include "disks/dir.h"

enum {
    CHECK_FOUND_LEAKS = 3,
    MAX_LINE_BYTES = 400,
    WATCH_INTERVAL_MS = 50,
};

typedef struct {
    char text[MAX_LINE_BYTES + 1];
    size_t length;
} Line;

typedef struct {
    const QemuImg *options;
    Line output, errors;
    char first_error[MAX_LINE_BYTES + 1]; /* The first line of stderr. */
} Invocation;

static void set_up_child(gpointer agent_pid)
{
    /* An orphaned qemu-img could write to a file that a restarted agent has recreated. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    /* The signal is not sent if the parent died between the fork and the prctl. */
    if (getppid() != *(pid_t *)agent_pid)
        _exit(EXIT_FAILURE);
    setrlimit(RLIMIT_DATA, &(struct rlimit){ GIB, GIB });
    setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
}

static void handle_line(Invocation *run, Line *line)
{
    const QemuImg *options = run->options;
    line->text[line->length] = '\0';
    line->length = 0;
    const char *percent = strchr(line->text, '(');
    if (line == &run->errors) {
        if (!*run->first_error)
            g_strlcpy(run->first_error, line->text, sizeof run->first_error);
    } else if (options->read_line) {
        options->read_line(line->text, options->data);
    } else if (options->progress && percent) {
        options->progress->total = 1000;
        options->progress->done = (gint64)(10 * g_ascii_strtod(percent + 1, NULL));
    }
}

static void drain(Invocation *run, struct pollfd *pipe, Line *line)
{
    char bytes[4096];
    ssize_t length = pipe->revents ? read(pipe->fd, bytes, sizeof bytes) : -1;
    if (length == 0)
        pipe->fd = -1;
    for (ssize_t i = 0; i < length; i++) {
        if (bytes[i] == '\n' || bytes[i] == '\r')
            handle_line(run, line);
        else if (line->length < MAX_LINE_BYTES)
            line->text[line->length++] = bytes[i];
    }
}

static gboolean watch(Invocation *run, int output, int errors, GError **error)
{
    const QemuImg *options = run->options;
    gint64 deadline_us = g_get_monotonic_time() + options->timeout_s * G_USEC_PER_SEC;
    struct pollfd pipes[] = { { output, POLLIN }, { errors, POLLIN } };
    while (pipes[0].fd >= 0 || pipes[1].fd >= 0) {
        if (g_cancellable_set_error_if_cancelled(options->cancellable, error) ||
            (options->dir && !dir_require_free_space(options->dir, 0, error)))
            return FALSE;
        if (options->timeout_s && g_get_monotonic_time() > deadline_us)
            return fail(error, ERROR_INVALID, "qemu-img was stopped at its limit of %d s",
                        (int)options->timeout_s);
        if (poll(pipes, G_N_ELEMENTS(pipes), WATCH_INTERVAL_MS) > 0) {
            drain(run, &pipes[0], &run->output);
            drain(run, &pipes[1], &run->errors);
        }
    }
    return TRUE;
}

gboolean qemu_img_run(const QemuImg *options, const char *const *arguments, GError **error)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add(builder, "qemu-img");
    g_strv_builder_addv(builder, (const char **)arguments);
    g_auto(GStrv) command = g_strv_builder_end(builder);

    GPid child = 0;
    pid_t agent_pid = getpid();
    /* Without a stdin pipe, the child opens /dev/null before exec. That deadlocks if a preloaded
     * library, such as umockdev's, had its lock held by another thread at the fork. */
    g_auto(Descriptor) input = -1;
    g_auto(Descriptor) output = -1;
    g_auto(Descriptor) errors = -1;
    if (!g_spawn_async_with_pipes(NULL, command, NULL,
                                  G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, set_up_child,
                                  &agent_pid, &child, &input, &output, &errors, error))
        return FALSE;

    Invocation run = { options };
    gboolean ended = watch(&run, output, errors, error);
    if (!ended)
        kill(child, SIGKILL);
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    /* Leaked clusters waste space and harm no data. */
    if (!ended || status == 0 ||
        (g_str_equal(arguments[0], "check") && WIFEXITED(status) &&
         WEXITSTATUS(status) == CHECK_FOUND_LEAKS))
        return ended;
    return fail(error, strstr(run.first_error, g_strerror(ENOSPC)) ? ERROR_FAILED : ERROR_INVALID,
                "%s",
                *run.first_error ? run.first_error : "qemu-img ended early, perhaps out of memory");
}
