#include "agent/apiserver/serial_log.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"

enum {
    MAX_TAIL_BYTES = 4 * 1024 * 1024,
    /* virtlogd keeps three by default. */
    MAX_ROTATED_FILES = 8,
};

typedef struct {
    int fd;
    guint64 id;
    gint64 size;
} LogFile;

struct SerialLog {
    char *path;
    GArray *files; /* Of LogFile: the file that is being read, then the newer ones. */
    gint64 offset;
};

/* A new log often reuses the inode of one just removed, so the id includes the birth time. */
static gboolean stat_file(LogFile *file)
{
    struct statx info;
    if (statx(file->fd, "", AT_EMPTY_PATH, STATX_INO | STATX_SIZE | STATX_BTIME, &info) != 0)
        return FALSE;
    file->id = info.stx_ino + (guint64)info.stx_btime.tv_sec * 1000000000 + info.stx_btime.tv_nsec;
    file->size = (gint64)info.stx_size;
    return TRUE;
}

static void log_file_clear(gpointer file)
{
    close(((LogFile *)file)->fd);
}

static LogFile *file_at(const SerialLog *log, guint index)
{
    return &g_array_index(log->files, LogFile, index);
}

static int find_file(const SerialLog *log, guint64 id)
{
    for (guint i = 0; i < log->files->len; i++)
        if (file_at(log, i)->id == id)
            return (int)i;
    return -1;
}

/* Opens the newest file first, so a concurrent rotation may repeat a file but hides none. */
static gboolean add_new_files(SerialLog *log, GError **error)
{
    guint known = log->files->len;
    for (int age = -1; age < MAX_ROTATED_FILES; age++) {
        g_autofree char *path =
            age < 0 ? g_strdup(log->path) : g_strdup_printf("%s.%d", log->path, age);
        g_auto(Descriptor) fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
        LogFile file = { fd };
        if (fd < 0 && errno == ENOENT)
            continue;
        if (fd < 0 || !stat_file(&file))
            return fail_errno(error, "cannot read %s", path);
        int index = find_file(log, file.id);
        if (index >= 0 && (guint)index < known)
            break;
        if (index < 0) {
            g_array_insert_val(log->files, known, file);
            fd = -1;
        }
    }
    /* Update the sizes last, because a file is complete only once it has a successor. */
    for (guint i = 0; i < log->files->len; i++)
        stat_file(file_at(log, i));
    return TRUE;
}

SerialLog *serial_log_open(const char *path, GError **error)
{
    g_autoptr(SerialLog) log = g_new(SerialLog, 1);
    *log = (SerialLog){ g_strdup(path), g_array_new(FALSE, FALSE, sizeof(LogFile)) };
    g_array_set_clear_func(log->files, log_file_clear);
    return add_new_files(log, error) ? g_steal_pointer(&log) : NULL;
}

void serial_log_close(SerialLog *log)
{
    g_array_unref(log->files);
    g_free(log->path);
    g_free(log);
}

static void skip(SerialLog *log, gint64 bytes)
{
    log->offset += bytes;
    while (log->files->len > 1 && log->offset >= file_at(log, 0)->size) {
        log->offset -= file_at(log, 0)->size;
        g_array_remove_index(log->files, 0);
    }
}

static gint64 count_unread(const SerialLog *log)
{
    gint64 bytes = -log->offset;
    for (guint i = 0; i < log->files->len; i++)
        bytes += file_at(log, i)->size;
    return bytes;
}

void serial_log_skip_to_tail(SerialLog *log, gint64 lines)
{
    skip(log, MAX(count_unread(log) - MAX_TAIL_BYTES, 0));
    if (lines < 0)
        return;
    gint64 start = 0;
    g_autofree char *text = g_malloc0((gsize)count_unread(log));
    for (guint i = 0; i < log->files->len; i++) {
        gint64 offset = i ? 0 : log->offset, length = file_at(log, i)->size - offset;
        if (pread(file_at(log, i)->fd, text + start, (size_t)length, offset) < 0)
            return;
        start += length;
    }
    for (; lines > 0 && start > 0; lines--) {
        const char *end = memrchr(text, '\n', (size_t)start - 1);
        start = end ? end - text + 1 : 0;
    }
    skip(log, start);
}

gboolean serial_log_skip_to(SerialLog *log, const char *position, GError **error)
{
    if (!text_matches(position, "^[0-9a-f]{1,16}:[0-9]{1,18}$"))
        return fail(error, ERROR_BAD_REQUEST,
                    "position must be FILE:OFFSET, as in the header of an earlier response");
    char *colon = NULL;
    guint64 id = g_ascii_strtoull(position, &colon, 16);
    /* An id of 0 means that no file existed yet. */
    int index = id ? find_file(log, id) : 0;
    if (index < 0)
        return TRUE;
    g_array_remove_range(log->files, 0, (guint)index);
    gint64 offset = g_ascii_strtoll(colon + 1, NULL, 10);
    skip(log, MIN(offset, count_unread(log)));
    return TRUE;
}

char *serial_log_position(const SerialLog *log)
{
    return g_strdup_printf("%" G_GINT64_MODIFIER "x:%" G_GINT64_FORMAT,
                           log->files->len ? file_at(log, 0)->id : 0, log->offset);
}

gboolean serial_log_has_more(SerialLog *log)
{
    if (count_unread(log) <= 0)
        add_new_files(log, NULL);
    /* The file has been truncated. */
    if (log->files->len && log->offset > file_at(log, 0)->size)
        log->offset = 0;
    skip(log, 0);
    return count_unread(log) > 0;
}

gssize serial_log_read(SerialLog *log, char *buffer, size_t size)
{
    if (!serial_log_has_more(log))
        return 0;
    LogFile *file = file_at(log, 0);
    gssize length =
        pread(file->fd, buffer, MIN(size, (size_t)(file->size - log->offset)), log->offset);
    if (length == 0)
        stat_file(file);
    log->offset += MAX(length, 0);
    return length;
}
