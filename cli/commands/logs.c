/* dvpnode logs: prints or follows the log of a VM's serial port. */
#include <stdio.h>

#include "base/error.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/common/targets.h"
#include "cli/output/sanitize.h"
#include "cli/output/terminal.h"

enum {
    RECONNECT_DELAY_MS = 200,
    /* A position names a log file, which rotation eventually removes. So --follow reconnects after
     * this many bytes to get a newer position. */
    RECONNECT_AFTER_BYTES = 512 * 1024,
};

static gboolean follows;

typedef struct {
    Sanitizer *sanitizer; /* NULL for --raw. */
    char *file;           /* With `offset`, the position of the next byte. */
    gint64 offset;
    gint64 received; /* Bytes in the current response. */
    gboolean answered;
} Reader;

static void print_bytes(const Reader *reader, const char *bytes, size_t length)
{
    g_autofree char *sanitized =
        reader->sanitizer ? sanitizer_feed(reader->sanitizer, bytes, length) : NULL;
    (void)fwrite(sanitized ? sanitized : bytes, 1, sanitized ? strlen(sanitized) : length, stdout);
}

static gboolean on_bytes(const char *position, const char *bytes, size_t length, gpointer data)
{
    Reader *reader = data;
    if (!reader->answered) {
        g_free(reader->file);
        reader->file = g_strndup(position, strcspn(position, ":"));
        reader->offset = text_number_after(position, ":");
        reader->answered = TRUE;
    }
    reader->offset += (gint64)length;
    reader->received += (gint64)length;
    print_bytes(reader, bytes, length);
    return fflush(stdout) != 0 || reader->received > RECONNECT_AFTER_BYTES;
}

static void read_more(Client *client, const char *url, Reader *reader, GError **error)
{
    g_autoptr(GString) full_url = g_string_append(g_string_new(url), "&follow=true");
    if (reader->file)
        g_string_append_printf(full_url, "&position=%s:%" G_GINT64_FORMAT, reader->file,
                               reader->offset);
    reader->answered = FALSE;
    reader->received = 0;
    client_read_log(client, full_url->str, on_bytes, reader, error);
}

static int follow(Client *client, const char *url, const char *name, Reader *reader)
{
    client_set_timeout(client, 0);
    for (gboolean was_unreachable = FALSE; !ferror(stdout); was_unreachable = !reader->answered) {
        g_autoptr(GError) error = NULL;
        read_more(client, url, reader, &error);
        if (reader->file && error_is(error, ERROR_NOT_FOUND)) {
            say("virtualmachine/%s has been deleted.", name);
            return EXIT_SUCCESS;
        }
        if (error && (!reader->file || !error_is(error, ERROR_UNREACHABLE)))
            return say_failure(error);
        if (!reader->answered && !was_unreachable)
            say("waiting: the agent does not answer");
        if (reader->received <= RECONNECT_AFTER_BYTES)
            g_usleep(RECONNECT_DELAY_MS * G_TIME_SPAN_MILLISECOND);
    }
    return EXIT_FAILURE;
}

/* Fetches the whole log before printing, because the agent would not wait for a pager. */
static int print_once(Client *client, const char *url, const Reader *reader)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GString) log = client_get_bytes(client, url, &error);
    if (!log)
        return say_failure(error);
    print_bytes(reader, log->str, log->len);
    return EXIT_SUCCESS;
}

static int logs(const Options *options)
{
    g_autofree char *name = targets_machine_name(options);
    if (!name)
        return EXIT_USAGE;
    g_autofree char *vm_path = kind_path(&kinds[KIND_VM], NULL, options_namespace(options), name);
    g_autofree char *lines = options->tail < 0 ? NULL : g_strdup_printf("%d", options->tail);
    g_autofree char *url = g_strconcat(vm_path, "/log?tailLines=", lines, NULL);

    g_autoptr(Client) client = options_connect(options);
    g_autoptr(Sanitizer) sanitizer = sanitizer_new();
    Reader reader = { options->raw ? NULL : sanitizer };
    int status = follows ? follow(client, url, name, &reader) : print_once(client, url, &reader);
    g_autofree char *rest = sanitizer_finish(sanitizer);
    printf("%s", rest);
    g_free(reader.file);
    return status;
}

const Command logs_command = {
    .name = "logs",
    .arguments = "NAME",
    .summary = "Print what a VM has written to its serial port.\n"
               "An instance's VM has the instance's name.",
    .examples = "  dvpnode logs worker-1 --tail 20\n"
                "  dvpnode logs -f worker-1\n",
    .flags = "namespace tail raw socket",
    .own_flags =
        (const GOptionEntry[]){
            { "follow", 'f', 0, G_OPTION_ARG_NONE, &follows,
              "Keep printing, across restarts, until the VM is deleted", NULL },
            { 0 },
        },
    .run = logs,
};
