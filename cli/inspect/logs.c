#include "cli/inspect/logs.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/output/sanitize.h"
#include "vm/plan.h"

enum {
    TAIL_BYTES = 128 * 1024,
};

static gboolean append_tail(GString *log, const char *path, GError **error)
{
    g_auto(Descriptor) fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0)
        return errno == ENOENT || fail_errno(error, "cannot read %s", path);
    g_autofree char *bytes = g_malloc(TAIL_BYTES);
    off_t start = MAX(lseek(fd, 0, SEEK_END) - TAIL_BYTES, 0);
    ssize_t length = pread(fd, bytes, TAIL_BYTES, start);
    if (length < 0)
        return fail_errno(error, "cannot read %s", path);
    /* Drop a partial first line: it could hold part of a secret, which redaction would miss. */
    const char *cut = start ? memchr(bytes, '\n', (size_t)length) : NULL;
    const char *first = cut ? cut + 1 : bytes;
    g_string_append_len(log, first, length - (first - bytes));
    return TRUE;
}

/* Also reads the previous file, since virtlogd may have just rotated the log. */
static GString *read_log(const char *path, GError **error)
{
    g_autofree char *rotated = g_strconcat(path, ".0", NULL);
    g_autoptr(GString) log = g_string_new(NULL);
    return append_tail(log, rotated, error) && append_tail(log, path, error) ? g_steal_pointer(&log)
                                                                             : NULL;
}

static char *serial_path(const Snapshot *snapshot, const Vm *vm)
{
    g_autofree char *dir = config_machine_dir(snapshot->config, object_uid(vm));
    return plan_serial_log_path(dir);
}

GString *logs_read_serial(const Snapshot *snapshot, const Vm *vm, GError **error)
{
    g_autofree char *path = serial_path(snapshot, vm);
    if (!snapshot->agent || access(path, R_OK) == 0)
        return read_log(path, error);
    g_autofree char *machine =
        kind_path(&kinds[KIND_VM], NULL, object_namespace(vm), object_name(vm));
    g_autofree char *url = g_strconcat(machine, "/log", NULL);
    return client_get_bytes(snapshot->agent, url, error);
}

gboolean logs_serial_is_of_this_run(const Snapshot *snapshot, const Vm *vm)
{
    g_autofree char *path = serial_path(snapshot, vm);
    struct stat log;
    return stat(path, &log) == 0 && log.st_size > 0 &&
           log.st_mtime >= clock_parse(vm->status.run.started_at);
}

GString *logs_read_qemu(const Vm *vm, GError **error)
{
    g_autofree char *name = plan_domain_name(vm);
    g_autofree char *path = g_strconcat("/var/log/libvirt/qemu/", name, ".log", NULL);
    g_autoptr(GString) log = read_log(path, error);
    if (!log)
        return NULL;
    GString *kept = g_string_new(NULL);
    g_auto(GStrv) lines = g_strsplit(log->str, "\n", -1);
    /* An argument may contain line breaks, and the tail may begin inside a command line. */
    gboolean in_command = TRUE;
    for (char **line = lines; *line; line++) {
        if (g_regex_match_simple("^\\d{4}-\\d\\d-\\d\\d[ T]\\d\\d:", *line, G_REGEX_RAW, 0))
            in_command = FALSE;
        in_command |= g_str_has_suffix(*line, " \\");
        if (!in_command)
            g_string_append_printf(kept, "%s\n", *line);
        in_command &= !g_str_equal(*line, "-msg timestamp=on");
    }
    return kept;
}

char *logs_sanitize(const char *bytes, size_t length)
{
    g_autoptr(Sanitizer) sanitizer = sanitizer_new();
    g_autofree char *text = sanitizer_feed(sanitizer, bytes, length);
    g_autofree char *rest = sanitizer_finish(sanitizer);
    return g_strconcat(text, rest, NULL);
}

TextList *logs_last_lines(const char *text, unsigned count)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    guint first = g_strv_length(lines);
    while (first > 0 && count > 0)
        count -= *g_strchomp(lines[--first]) != '\0';
    TextList *last = g_new0(TextList, 1);
    for (char **line = lines + first; *line; line++)
        texts_add(last, text_or_null(*line));
    return last;
}
