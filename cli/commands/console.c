/* dvpnode console: attaches the terminal, or a pipe, to a VM's serial port. */
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "api/console.h"
#include "api/failure.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/common/await.h"
#include "cli/common/targets.h"
#include "cli/output/raw_mode.h"
#include "cli/output/sanitize.h"
#include "cli/output/terminal.h"

enum {
    CHUNK_BYTES = 16 * 1024,
    /* When this much input is queued, a pipe is no longer read. A terminal is still read, to catch
     * the escape key, but its other input is dropped. */
    MAX_INPUT_BYTES = 1024 * 1024,
};

static gboolean force;
static char *escape_flag, *linger_flag;

typedef struct {
    const char *name;
    const char *escape;
    int linger_ms;
    gint64 deadline_us; /* For the VM to start. */
    int socket;
    Sanitizer *sanitizer; /* NULL if the output is passed through unchanged. */
    GByteArray *input;
    GByteArray *frames;
    gboolean is_interactive;
    gboolean attached;
    gboolean input_ended;
    gboolean line_is_open;
} Session;

/* Prints a message on a line of its own, even in raw mode. */
static void print_notice(Session *session, const char *text)
{
    (void)fprintf(stderr, "%s%s%s\n", session->line_is_open ? "\r\n" : "", text,
                  session->is_interactive ? "\r" : "");
    session->line_is_open = FALSE;
}

static gboolean print_output(Session *session, const char *bytes, size_t length, GError **error)
{
    if (length)
        session->line_is_open = bytes[length - 1] != '\n' && isatty(STDOUT_FILENO);
    return (fwrite(bytes, 1, length, stdout) == length && fflush(stdout) == 0) ||
           fail_errno(error, "cannot write the guest's output");
}

static gboolean handle_frame(Session *session, FrameType type, GBytes *frame, GError **error)
{
    gsize length = 0;
    const char *bytes = g_bytes_get_data(frame, &length);
    if (type == FRAME_ATTACHED) {
        session->attached = TRUE;
        if (!session->is_interactive)
            return TRUE;
        raw_mode_enter();
        g_autofree char *banner =
            g_strdup_printf("Attached to %s. Press Enter for a prompt, and Ctrl-%c to leave.",
                            session->name, g_ascii_toupper(session->escape[1]));
        print_notice(session, banner);
    } else if (type == FRAME_OUTPUT && length) {
        g_autofree char *sanitized =
            session->sanitizer ? sanitizer_feed(session->sanitizer, bytes, length) : NULL;
        return print_output(session, sanitized ? sanitized : bytes,
                            sanitized ? strlen(sanitized) : length, error);
    } else if (type == FRAME_SKIPPED) {
        print_notice(session,
                     "warning: output came too fast and some is left out; dvpnode logs has it");
    } else if (type == FRAME_END) {
        g_autoptr(json_t) status = json_loadb(bytes, length, 0, NULL);
        return failure_to_error(status, NULL, error);
    }
    return TRUE;
}

static gboolean receive(Session *session, GError **error)
{
    guint8 bytes[CHUNK_BYTES];
    ssize_t length = read(session->socket, bytes, sizeof bytes);
    if (length <= 0)
        return fail(
            error, ERROR_UNREACHABLE,
            "the agent has gone, but the VM keeps running; attach again when the agent is back");
    g_byte_array_append(session->frames, bytes, (guint)length);
    for (;;) {
        FrameType type = FRAME_OUTPUT;
        g_autoptr(GBytes) frame = frame_take(session->frames, &type);
        if (!frame)
            return TRUE;
        if (!handle_frame(session, type, frame, error))
            return FALSE;
    }
}

static void send_input(Session *session)
{
    ssize_t sent = send(session->socket, session->input->data, session->input->len, MSG_NOSIGNAL);
    g_byte_array_remove_range(session->input, 0, (guint)MAX(sent, 0));
}

/* Forwards standard input to the guest. Returns FALSE if the user detaches. */
static gboolean read_input(Session *session)
{
    guint8 bytes[CHUNK_BYTES];
    ssize_t length = read(STDIN_FILENO, bytes, sizeof bytes);
    if (length < 0 && errno == EAGAIN)
        return TRUE;
    if (length <= 0) {
        session->input_ended = TRUE;
        return !session->is_interactive;
    }
    const guint8 *escape =
        session->is_interactive ? memchr(bytes, session->escape[1] & 0x1f, (size_t)length) : NULL;
    if (session->input->len < MAX_INPUT_BYTES)
        g_byte_array_append(session->input, bytes, (guint)(escape ? escape - bytes : length));
    send_input(session);
    return !escape;
}

static gboolean relay(Session *session, GError **error)
{
    for (;;) {
        gboolean wants_input = session->attached && !session->input_ended &&
                               (session->is_interactive || session->input->len < MAX_INPUT_BYTES);
        struct pollfd fds[] = {
            { session->socket, session->input->len ? POLLIN | POLLOUT : POLLIN },
            { wants_input ? STDIN_FILENO : -1, POLLIN },
        };
        if (poll(fds, 2, session->input_ended && !session->input->len ? session->linger_ms : -1) ==
            0)
            return TRUE;
        if ((fds[0].revents & ~POLLOUT) && !receive(session, error))
            return FALSE;
        if (fds[0].revents & POLLOUT)
            send_input(session);
        if (fds[1].revents && !read_input(session))
            return TRUE;
    }
}

static gboolean is_not_starting(const Object *vm, gpointer data G_GNUC_UNUSED,
                                GError **error G_GNUC_UNUSED)
{
    return !vm || as_vm(vm)->status.node_name || vm->status.phase == PHASE_STOPPED ||
           object_is_deleting(vm);
}

/* Tries to attach before waiting for the VM, so that a user without permission fails at once. */
static int open_console(Client *client, const Object *vm, gint64 deadline_us, GError **error)
{
    g_autofree char *vm_path = object_path(vm);
    g_autofree char *path = g_strconcat(vm_path, "/console", force ? "?force=true" : "", NULL);
    int fd = client_upgrade(client, path, CONSOLE_PROTOCOL, error);
    if (!error_is(*error, ERROR_CONFLICT))
        return fd;
    g_clear_error(error);
    if (!await_object(client, vm, is_not_starting, NULL, deadline_us, error))
        return -1;
    return client_upgrade(client, path, CONSOLE_PROTOCOL, error);
}

static int attach(const Options *options, Session *session)
{
    g_autoptr(Client) client = options_connect(options);
    g_autoptr(GError) error = NULL;
    g_autoptr(Object) vm = object_new(KIND_VM, options_namespace(options), session->name);
    session->socket = open_console(client, vm, session->deadline_us, &error);
    if (session->socket >= 0)
        relay(session, &error);
    raw_mode_leave();
    if (session->line_is_open)
        printf("\n");
    (void)fflush(stdout);
    if (error && !error_is(error, ERROR_EXPIRED))
        return say_failure(error);
    if (error)
        say("virtualmachine/%s has stopped.", session->name);
    else if (session->is_interactive)
        say("Left %s, which keeps running.", session->name);
    return EXIT_SUCCESS;
}

static int console(const Options *options)
{
    g_autofree char *name = targets_machine_name(options);
    const char *escape = escape_flag ? escape_flag : "^]";
    const char *linger = linger_flag ? linger_flag : "3s";
    if (!name)
        return EXIT_USAGE;
    /* The excluded keys are Backspace, Tab, Enter, and Escape, which begins every arrow key. */
    if (!text_matches(escape, "^\\^(?i:[@a-gkln-z\\\\\\]^_])$"))
        return say_usage(
            "--escape takes a control key such as ^] or ^X, but not ^H, ^I, ^J, ^M or ^[");
    if (!text_matches(linger, "^[0-9]{1,5}s$"))
        return say_usage("--linger takes seconds, as in 10s");

    g_autoptr(GByteArray) input = g_byte_array_new();
    g_autoptr(GByteArray) frames = g_byte_array_new();
    g_autoptr(Sanitizer) sanitizer = sanitizer_new();
    Session session = {
        name,           escape,           (int)g_ascii_strtoll(linger, NULL, 10) * 1000,
        .input = input, .frames = frames, .is_interactive = isatty(STDIN_FILENO)
    };
    /* A terminal replies to some escape sequences. With piped input, the reply would go to the
     * host's shell. */
    if (!session.is_interactive && !options->raw)
        session.sanitizer = sanitizer;
    return options_deadline(options, "1m", &session.deadline_us) ? attach(options, &session)
                                                                 : EXIT_USAGE;
}

// clang-format off
static const GOptionEntry flags[] = {
    { "escape", 'e', 0, G_OPTION_ARG_FILENAME, &escape_flag, "The key that exits the console (default: ^])", "KEY" },
    { "force", 0, 0, G_OPTION_ARG_NONE, &force, "Take over the console if it is in use", NULL },
    { "linger", 0, 0, G_OPTION_ARG_FILENAME, &linger_flag, "After piped input, exit once the guest has been silent for this long (default: 3s)", "TIME" },
    { 0 },
};
// clang-format on

const Command console_command = {
    .name = "console",
    .arguments = "NAME",
    .summary = "Attach the terminal to a VM's serial port.\n"
               "Press Ctrl-] to exit. An instance's VM has the instance's name.\n"
               "If the VM has not started yet, the command waits for up to 1m, or --timeout.",
    .examples = "  dvpnode console worker-1\n"
                "  dvpnode console worker-1 --force --escape ^X\n"
                "  echo uptime | dvpnode console worker-1\n",
    .flags = "namespace raw timeout socket",
    .own_flags = flags,
    .run = console,
};
