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

/* A raw disk needs no header, so what cannot be ruled out counts as one. */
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

/* Nothing is unpacked at this depth, so that the work for one member of an archive is bounded. */
static gboolean is_no_disk(const char *name, const guint8 *content, size_t length)
{
    Format format = format_identify(content, length).format;
    return format == FORMAT_NOT_A_DISK ||
           (format == FORMAT_RAW && !may_be_raw_disk(name, content, length, (gint64)length));
}

static gboolean may_hold_disk(const char *name, const guint8 *head, size_t length, gint64 size)
{
    return !text_matches(name, BOOT_FILE_NAME) &&
           !(size == (gint64)length && peek_all_files(head, length, is_no_disk));
}

static FileClass judge_type(FileType type, const char *name, const guint8 *head, size_t length,
                            gint64 size)
{
    gboolean is_raw = type.format == FORMAT_RAW, may_be_disk = type.format != FORMAT_NOT_A_DISK;
    if (is_raw)
        may_be_disk = may_be_raw_disk(name, head, length, size);
    else if (type.format == FORMAT_TAR || type.format == FORMAT_UNSUPPORTED_WRAPPER)
        may_be_disk = may_hold_disk(name, head, length, size);
    gboolean is_evident = may_be_disk && (is_raw ? partitions_has_boot_signature(head, length)
                                                 : type.format < FORMAT_TAR);
    return (FileClass){ may_be_disk, is_raw && is_evident ? "a raw disk" : type.description,
                        is_evident, type.format };
}

static FileClass judge(const char *name, const guint8 *head, size_t length, gint64 size, int depth)
{
    FileType type = format_identify(head, length);
    if (type.format != FORMAT_COMPRESSED || depth == MAX_COMPRESSION_DEPTH)
        return judge_type(type, name, head, length, size);

    g_autofree guint8 *inner = g_malloc(CANDIDATE_HEAD_BYTES);
    g_auto(Decoder) decoder = { 0 };
    CodecBuffers flow = { head, length, inner, CANDIDATE_HEAD_BYTES };
    gboolean is_whole = size == (gint64)length;
    gboolean decoded = decoder_run(&decoder, &flow, is_whole, NULL);
    size_t inner_length = CANDIDATE_HEAD_BYTES - flow.out_left;
    is_whole = is_whole && decoded && flow.out_left;
    /* It may be the disk, and unpacking it says what is wrong with it. */
    if (!is_whole && !inner_length)
        return (FileClass){ TRUE, type.description, .format = type.format };
    return judge(name, inner, inner_length, is_whole ? (gint64)inner_length : SIZE_UNKNOWN,
                 depth + 1);
}

FileClass candidate_classify(const char *name, const guint8 *head, size_t length, gint64 size_bytes)
{
    return judge(name, head, length, size_bytes, 0);
}

gboolean candidate_classify_file(const char *name, const char *path, FileClass *verdict,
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
    *verdict = judge_type(type, name, head, (size_t)length, lseek(fd, 0, SEEK_END));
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
