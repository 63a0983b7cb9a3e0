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
    const QemuImg *how;
    Line output, errors;
    char complaint[MAX_LINE_BYTES + 1]; /* The first line of its errors. */
} Run;

static void confine(gpointer agent_pid)
{
    /* An orphan could write to a file that the next agent has begun again. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    /* No signal comes for a parent that has died since the fork. */
    if (getppid() != *(pid_t *)agent_pid)
        _exit(EXIT_FAILURE);
    setrlimit(RLIMIT_DATA, &(struct rlimit){ GIB, GIB });
    setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
}

static void take_line(Run *run, Line *line)
{
    const QemuImg *how = run->how;
    line->text[line->length] = '\0';
    line->length = 0;
    const char *percent = strchr(line->text, '(');
    if (line == &run->errors) {
        if (!*run->complaint)
            g_strlcpy(run->complaint, line->text, sizeof run->complaint);
    } else if (how->read_line) {
        how->read_line(line->text, how->data);
    } else if (how->progress && percent) {
        how->progress->total = 1000;
        how->progress->done = (gint64)(10 * g_ascii_strtod(percent + 1, NULL));
    }
}

static void drain(Run *run, struct pollfd *pipe, Line *line)
{
    char bytes[4096];
    ssize_t length = pipe->revents ? read(pipe->fd, bytes, sizeof bytes) : -1;
    if (length == 0)
        pipe->fd = -1;
    for (ssize_t i = 0; i < length; i++) {
        if (bytes[i] == '\n' || bytes[i] == '\r')
            take_line(run, line);
        else if (line->length < MAX_LINE_BYTES)
            line->text[line->length++] = bytes[i];
    }
}

static gboolean watch(Run *run, int output, int errors, GError **error)
{
    const QemuImg *how = run->how;
    gint64 deadline_us = g_get_monotonic_time() + how->max_s * G_USEC_PER_SEC;
    struct pollfd pipes[] = { { output, POLLIN }, { errors, POLLIN } };
    while (pipes[0].fd >= 0 || pipes[1].fd >= 0) {
        if (g_cancellable_set_error_if_cancelled(how->cancellable, error) ||
            (how->dir && !dir_require_free_space(how->dir, 0, error)))
            return FALSE;
        if (how->max_s && g_get_monotonic_time() > deadline_us)
            return fail(error, ERROR_INVALID, "qemu-img was stopped at its limit of %d s",
                        (int)how->max_s);
        if (poll(pipes, G_N_ELEMENTS(pipes), WATCH_INTERVAL_MS) > 0) {
            drain(run, &pipes[0], &run->output);
            drain(run, &pipes[1], &run->errors);
        }
    }
    return TRUE;
}

gboolean qemu_img_run(const QemuImg *how, const char *const *arguments, GError **error)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add(builder, "qemu-img");
    g_strv_builder_addv(builder, (const char **)arguments);
    g_auto(GStrv) command = g_strv_builder_end(builder);

    GPid child = 0;
    pid_t agent_pid = getpid();
    /* Without a pipe the child opens /dev/null before its exec, which deadlocks under a preloaded
     * library, such as umockdev's, whose lock another thread held at the fork. */
    g_auto(Descriptor) input = -1;
    g_auto(Descriptor) output = -1;
    g_auto(Descriptor) errors = -1;
    if (!g_spawn_async_with_pipes(NULL, command, NULL,
                                  G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, confine,
                                  &agent_pid, &child, &input, &output, &errors, error))
        return FALSE;

    Run run = { how };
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
    return fail(error, strstr(run.complaint, g_strerror(ENOSPC)) ? ERROR_FAILED : ERROR_INVALID,
                "%s",
                *run.complaint ? run.complaint : "qemu-img ended early, perhaps out of memory");
}
