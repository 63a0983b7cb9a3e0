#include "disks/layout.h"

#include <fcntl.h>

#include "base/error.h"
#include "base/file.h"
#include "base/json.h"
#include "disks/format.h"
#include "disks/partitions.h"

typedef struct {
    const QemuImg *options;
    const char *path;
    guint64 size_bytes;
    GError *error; /* The first error. Later reads return zeros. */
} Reader;

static void read_file(Reader *reader, const char *path, guint64 offset, guint8 *buffer,
                      size_t length)
{
    g_auto(Descriptor) fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || pread(fd, buffer, length, (off_t)offset) < 0)
        fail_errno(&reader->error, "cannot read %s", path);
}

static void read_raw(gpointer data, guint64 offset, guint8 *buffer, size_t length)
{
    Reader *reader = data;
    memset(buffer, 0, length);
    if (!reader->error && offset < reader->size_bytes)
        read_file(reader, reader->path, offset, buffer, length);
}

/* Reads a range of the disk through the offset and size options of QEMU's raw driver. */
static void read_qcow2(gpointer data, guint64 offset, guint8 *buffer, size_t length)
{
    Reader *reader = data;
    memset(buffer, 0, length);
    if (reader->error || offset >= reader->size_bytes)
        return;
    g_autoptr(json_t) window =
        json_pack("{s:I, s:I, s:{s:s, s:{s:s, s:s}}}", "offset", (json_int_t)offset, "size",
                  (json_int_t)MIN(length, reader->size_bytes - offset), "file", "driver", "qcow2",
                  "file", "driver", "file", "filename", reader->path);
    g_autofree char *window_json = json_print(window);
    g_autofree char *copy = file_partial_path(reader->path);
    g_autofree char *from = g_strconcat("if=json:", window_json, NULL);
    g_autofree char *to = g_strconcat("of=", copy, NULL);
    if (qemu_img_run(reader->options,
                     (const char *[]){ "dd", "-f", "raw", "-O", "raw", "bs=1M", from, to, NULL },
                     &reader->error))
        read_file(reader, copy, 0, buffer, length);
    unlink(copy);
}

gboolean layout_check(const QemuImg *options, const char *path, gboolean is_raw,
                      gint64 virtual_bytes, GError **error)
{
    Reader reader = { options, path, (guint64)virtual_bytes };
    g_autofree guint8 *head = g_malloc(FORMAT_HEAD_BYTES);
    DiskView disk = { is_raw ? read_raw : read_qcow2, &reader, reader.size_bytes, head };
    disk.read(&reader, 0, head, FORMAT_HEAD_BYTES);
    gboolean needs_4k = partitions_need_4k_sectors(&disk);
    /* Other formats have allocation tables, which have already shown that the file is complete. */
    guint64 end_bytes = is_raw ? partitions_end_bytes(&disk) : 0;
    if (reader.error) {
        g_propagate_error(error, reader.error);
        return FALSE;
    }
    /* A raw file has already been identified by these bytes. */
    if (!is_raw && !format_check_content(head, disk.size_bytes, error))
        return FALSE;
    if (needs_4k)
        return fail(error, ERROR_INVALID, MESSAGE_4K_SECTORS);
    return end_bytes <= disk.size_bytes ||
           fail(error, ERROR_INVALID,
                "the image is cut short: its file system or partitions reach beyond its end; get "
                "it again from its publisher");
}
