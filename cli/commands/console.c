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
    /* A pipe is not read past this. A terminal is, for the escape key, and the rest is dropped. */
    MAX_INPUT_BYTES = 1024 * 1024,
};

static gboolean takes_over;
static char *escape_flag, *linger_flag;

typedef struct {
    const char *name;
    const char *escape;
    int linger_ms;
    gint64 deadline_us; /* For the machine to start. */
    int socket;
    Sanitizer *tamer; /* NULL if the output is passed on as it is. */
    GByteArray *input;
    GByteArray *frames;
    gboolean is_typed;
    gboolean attached;
    gboolean input_ended;
    gboolean line_is_open;
} Link;

/* Off the guest's line, and also in raw mode. */
static void remark(Link *link, const char *text)
{
    (void)fprintf(stderr, "%s%s%s\n", link->line_is_open ? "\r\n" : "", text,
                  link->is_typed ? "\r" : "");
    link->line_is_open = FALSE;
}

static gboolean print_output(Link *link, const char *bytes, size_t length, GError **error)
{
    if (length)
        link->line_is_open = bytes[length - 1] != '\n' && isatty(STDOUT_FILENO);
    return (fwrite(bytes, 1, length, stdout) == length && fflush(stdout) == 0) ||
           fail_errno(error, "cannot pass the guest's output on");
}

static gboolean handle_frame(Link *link, FrameType type, GBytes *frame, GError **error)
{
    gsize length = 0;
    const char *bytes = g_bytes_get_data(frame, &length);
    if (type == FRAME_ATTACHED) {
        link->attached = TRUE;
        if (!link->is_typed)
            return TRUE;
        raw_mode_enter();
        g_autofree char *greeting =
            g_strdup_printf("Attached to %s. Press Enter for a prompt, and Ctrl-%c to leave.",
                            link->name, g_ascii_toupper(link->escape[1]));
        remark(link, greeting);
    } else if (type == FRAME_OUTPUT && length) {
        g_autofree char *tamed = link->tamer ? sanitizer_feed(link->tamer, bytes, length) : NULL;
        return print_output(link, tamed ? tamed : bytes, tamed ? strlen(tamed) : length, error);
    } else if (type == FRAME_SKIPPED) {
        remark(link, "warning: output came too fast and some is left out; dvpnode logs has it");
    } else if (type == FRAME_END) {
        g_autoptr(json_t) status = json_loadb(bytes, length, 0, NULL);
        return failure_to_error(status, NULL, error);
    }
    return TRUE;
}

static gboolean receive(Link *link, GError **error)
{
    guint8 bytes[CHUNK_BYTES];
    ssize_t length = read(link->socket, bytes, sizeof bytes);
    if (length <= 0)
        return fail(error, ERROR_UNREACHABLE,
                    "the agent has gone, and the machine runs on; attach again when it is back");
    g_byte_array_append(link->frames, bytes, (guint)length);
    for (;;) {
        FrameType type = FRAME_OUTPUT;
        g_autoptr(GBytes) frame = frame_take(link->frames, &type);
        if (!frame)
            return TRUE;
        if (!handle_frame(link, type, frame, error))
            return FALSE;
    }
}

static void send_input(Link *link)
{
    ssize_t sent = send(link->socket, link->input->data, link->input->len, MSG_NOSIGNAL);
    g_byte_array_remove_range(link->input, 0, (guint)MAX(sent, 0));
}

/* Returns FALSE if the user leaves. */
static gboolean read_input(Link *link)
{
    guint8 bytes[CHUNK_BYTES];
    ssize_t length = read(STDIN_FILENO, bytes, sizeof bytes);
    if (length < 0 && errno == EAGAIN)
        return TRUE;
    if (length <= 0) {
        link->input_ended = TRUE;
        return !link->is_typed;
    }
    const guint8 *escape =
        link->is_typed ? memchr(bytes, link->escape[1] & 0x1f, (size_t)length) : NULL;
    if (link->input->len < MAX_INPUT_BYTES)
        g_byte_array_append(link->input, bytes, (guint)(escape ? escape - bytes : length));
    send_input(link);
    return !escape;
}

static gboolean relay(Link *link, GError **error)
{
    for (;;) {
        gboolean reads = link->attached && !link->input_ended &&
                         (link->is_typed || link->input->len < MAX_INPUT_BYTES);
        struct pollfd ends[] = {
            { link->socket, link->input->len ? POLLIN | POLLOUT : POLLIN },
            { reads ? STDIN_FILENO : -1, POLLIN },
        };
        if (poll(ends, 2, link->input_ended && !link->input->len ? link->linger_ms : -1) == 0)
            return TRUE;
        if ((ends[0].revents & ~POLLOUT) && !receive(link, error))
            return FALSE;
        if (ends[0].revents & POLLOUT)
            send_input(link);
        if (ends[1].revents && !read_input(link))
            return TRUE;
    }
}

static gboolean is_not_starting(const json_t *vm, gpointer data G_GNUC_UNUSED,
                                GError **error G_GNUC_UNUSED)
{
    return !vm || json_at(vm, "status.nodeName") || json_text_is(vm, "status.phase", "Stopped") ||
           object_is_deleting(vm);
}

/* The agent is asked first, so that a caller without the right is not kept waiting. */
static int open_console(Client *client, const json_t *vm, gint64 deadline_us, GError **error)
{
    g_autofree char *machine = object_path(vm);
    g_autofree char *path = g_strconcat(machine, "/console", takes_over ? "?force=true" : "", NULL);
    int fd = client_upgrade(client, path, CONSOLE_PROTOCOL, error);
    if (!error_is(*error, ERROR_CONFLICT))
        return fd;
    g_clear_error(error);
    if (!await_object(client, vm, is_not_starting, NULL, deadline_us, error))
        return -1;
    return client_upgrade(client, path, CONSOLE_PROTOCOL, error);
}

static int attach(const Options *options, Link *link)
{
    g_autoptr(Client) client = options_connect(options);
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) vm = object_new(KIND_VM, options_namespace(options), link->name);
    link->socket = open_console(client, vm, link->deadline_us, &error);
    if (link->socket >= 0)
        relay(link, &error);
    raw_mode_leave();
    if (link->line_is_open)
        printf("\n");
    (void)fflush(stdout);
    if (error && !error_is(error, ERROR_EXPIRED))
        return say_failure(error);
    if (error)
        say("virtualmachine/%s has stopped.", link->name);
    else if (link->is_typed)
        say("Left %s, which runs on.", link->name);
    return EXIT_SUCCESS;
}

static int console(const Options *options)
{
    g_autofree char *name = targets_machine_name(options);
    const char *escape = escape_flag ? escape_flag : "^]";
    const char *linger = linger_flag ? linger_flag : "3s";
    if (!name)
        return EXIT_USAGE;
    /* The others are Backspace, Tab, Enter, and the start of every arrow key. */
    if (!text_matches(escape, "^\\^(?i:[@a-gkln-z\\\\\\]^_])$"))
        return say_usage(
            "--escape takes a control key such as ^] or ^X, but not ^H, ^I, ^J, ^M or ^[");
    if (!text_matches(linger, "^[0-9]{1,5}s$"))
        return say_usage("--linger takes seconds, as in 10s");

    g_autoptr(GByteArray) input = g_byte_array_new();
    g_autoptr(GByteArray) frames = g_byte_array_new();
    g_autoptr(Sanitizer) tamer = sanitizer_new();
    Link link = { name,           escape,           (int)g_ascii_strtoll(linger, NULL, 10) * 1000,
                  .input = input, .frames = frames, .is_typed = isatty(STDIN_FILENO) };
    /* A terminal answers some sequences, and with piped input the host's shell would get that. */
    if (!link.is_typed && !options->raw)
        link.tamer = tamer;
    return options_deadline(options, "1m", &link.deadline_us) ? attach(options, &link) : EXIT_USAGE;
}

// clang-format off
static const GOptionEntry flags[] = {
    { "escape", 'e', 0, G_OPTION_ARG_FILENAME, &escape_flag, "The key that leaves the console (default: ^])", "KEY" },
    { "force", 0, 0, G_OPTION_ARG_NONE, &takes_over, "Take the console from whoever has it", NULL },
    { "linger", 0, 0, G_OPTION_ARG_FILENAME, &linger_flag, "After piped input, leave once the guest is silent this long (default: 3s)", "TIME" },
    { 0 },
};
// clang-format on

const Command console_command = {
    .name = "console",
    .arguments = "NAME",
    .summary = "Attach the terminal to a virtual machine's serial port.\n"
               "Ctrl-] leaves it. An instance's machine has the instance's name.\n"
               "A machine that is yet to start is waited for: 1m unless --timeout says otherwise.",
    .examples = "  dvpnode console worker-1\n"
                "  dvpnode console worker-1 --force --escape ^X\n"
                "  echo uptime | dvpnode console worker-1\n",
    .flags = "namespace raw timeout socket",
    .own_flags = flags,
    .run = console,
};
