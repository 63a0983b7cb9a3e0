#include "disks/archive/candidate.h"

#include <fcntl.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "disks/archive/decoder.h"
#include "disks/partitions.h"
#include "disks/peek.h"

#define BOOT_FILE_NAME "(^|/)(initrd|initramfs|vmlinu[xz])[^/]*$"

enum {
    MAX_COMPRESSION_DEPTH = 4,
    MAX_LISTED = 16,
    SIZE_UNKNOWN = -1,
};

gboolean candidate_has_disk_name(const char *name)
{
    return text_matches(name, "(?i)\\.(" DISK_EXTENSIONS "|iso)(\\.(gz|xz|zst|bz2))*$");
}

/* A raw disk has no header, so any file that cannot be ruled out counts as a raw disk. */
static gboolean may_be_raw_disk(const char *name, const guint8 *head, size_t length, gint64 size)
{
    /* Hyper-V keeps a guest's state in files that are laid out like disks. */
    if (text_matches(name, "(?i)\\.(vmgs|vmrs)$"))
        return FALSE;
    if (partitions_has_boot_signature(head, length))
        return size != SECTOR_BYTES;
    if (text_matches(name, BOOT_FILE_NAME))
        return FALSE;
    if (candidate_has_disk_name(name))
        return TRUE;
    if (text_matches(name, "(?i)\\.(sig|sign|asc|gpg|p7s|cert|crt|der|nvram|verity)$"))
        return FALSE;
    return size == SIZE_UNKNOWN || (size >= MIN_UNNAMED_DISK_BYTES && size % SECTOR_BYTES == 0);
}

/* Tests a file in a nested archive. Nothing is unpacked here, which bounds the work per member. */
static gboolean cannot_be_disk(const char *name, const guint8 *content, size_t length)
{
    Format format = format_identify(content, length).format;
    return format == FORMAT_NOT_A_DISK ||
           (format == FORMAT_RAW && !may_be_raw_disk(name, content, length, (gint64)length));
}

static gboolean may_hold_disk(const char *name, const guint8 *head, size_t length, gint64 size)
{
    return !text_matches(name, BOOT_FILE_NAME) &&
           !(size == (gint64)length && peek_all_files(head, length, cannot_be_disk));
}

static FileClass classify_type(FileType type, const char *name, const guint8 *head, size_t length,
                               gint64 size)
{
    gboolean is_raw = type.format == FORMAT_RAW, may_be_disk = type.format != FORMAT_NOT_A_DISK;
    if (is_raw)
        may_be_disk = may_be_raw_disk(name, head, length, size);
    else if (type.format == FORMAT_TAR || type.format == FORMAT_UNSUPPORTED_WRAPPER)
        may_be_disk = may_hold_disk(name, head, length, size);
    gboolean is_definite_disk = may_be_disk && (is_raw ? partitions_has_boot_signature(head, length)
                                                       : type.format < FORMAT_TAR);
    return (FileClass){ may_be_disk, is_raw && is_definite_disk ? "a raw disk" : type.description,
                        is_definite_disk, type.format };
}

static FileClass classify(const char *name, const guint8 *head, size_t length, gint64 size,
                          int depth)
{
    FileType type = format_identify(head, length);
    if (type.format != FORMAT_COMPRESSED || depth == MAX_COMPRESSION_DEPTH)
        return classify_type(type, name, head, length, size);

    g_autofree guint8 *inner = g_malloc(CANDIDATE_HEAD_BYTES);
    g_auto(Decoder) decoder = { 0 };
    CodecBuffers buffers = { head, length, inner, CANDIDATE_HEAD_BYTES };
    gboolean is_complete = size == (gint64)length;
    gboolean decoded = decoder_run(&decoder, &buffers, is_complete, NULL);
    size_t inner_length = CANDIDATE_HEAD_BYTES - buffers.out_left;
    is_complete = is_complete && decoded && buffers.out_left;
    /* The file may be the disk. If it is damaged, unpacking it reports the error. */
    if (!is_complete && !inner_length)
        return (FileClass){ TRUE, type.description, .format = type.format };
    return classify(name, inner, inner_length, is_complete ? (gint64)inner_length : SIZE_UNKNOWN,
                    depth + 1);
}

FileClass candidate_classify(const char *name, const guint8 *head, size_t length, gint64 size_bytes)
{
    return classify(name, head, length, size_bytes, 0);
}

gboolean candidate_classify_file(const char *name, const char *path, FileClass *file_class,
                                 GError **error)
{
    FileType type = { 0 };
    if (!format_identify_file(path, &type, error))
        return FALSE;
    g_auto(Descriptor) fd = open(path, O_RDONLY | O_CLOEXEC);
    g_autofree guint8 *head = g_malloc(CANDIDATE_HEAD_BYTES);
    ssize_t length = fd < 0 ? -1 : read(fd, head, CANDIDATE_HEAD_BYTES);
    if (length < 0)
        return fail_errno(error, "cannot read %s", path);
    *file_class = classify_type(type, name, head, (size_t)length, lseek(fd, 0, SEEK_END));
    return TRUE;
}

char *candidate_join(const GPtrArray *texts)
{
    GString *list = g_string_new(NULL);
    for (guint i = 0; i < MIN(texts->len, MAX_LISTED); i++)
        g_string_append_printf(list, "%s%s", i ? ", " : "", (const char *)texts->pdata[i]);
    if (texts->len > MAX_LISTED)
        g_string_append_printf(list, " and %u more", texts->len - MAX_LISTED);
    return g_string_free(list, FALSE);
}
