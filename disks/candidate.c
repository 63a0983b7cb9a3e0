#include "disks/candidate.h"

#include <fcntl.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "disks/decoder.h"
#include "disks/partitions.h"

enum {
    /* A binary signature can be exactly one sector long. */
    MIN_UNNAMED_DISK_BYTES = 64 * 1024,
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
    if (partitions_has_boot_signature(head, length))
        return size != SECTOR_BYTES;
    if (text_matches(name, "(^|/)(initrd|initramfs|vmlinu[xz])[^/]*$"))
        return FALSE;
    if (candidate_has_disk_name(name))
        return TRUE;
    if (text_matches(name, "(?i)\\.(sig|sign|asc|gpg|p7s|cert|crt|der|nvram|verity)$"))
        return FALSE;
    return size == SIZE_UNKNOWN || (size >= MIN_UNNAMED_DISK_BYTES && size % SECTOR_BYTES == 0);
}

static Verdict judge_type(FileType type, const char *name, const guint8 *head, size_t length,
                          gint64 size)
{
    gboolean is_disk = type.format != FORMAT_NOT_A_DISK;
    if (type.format == FORMAT_RAW)
        is_disk = may_be_raw_disk(name, head, length, size);
    else if (type.format == FORMAT_TAR || type.format == FORMAT_UNSUPPORTED_WRAPPER)
        is_disk = text_matches(name, "(?i)\\.((" DISK_EXTENSIONS "|iso)(\\.\\w+)+|ova)$");
    Candidacy other = type.format == FORMAT_TAR ? CANDIDATE_ARCHIVE : CANDIDATE_NO;
    gboolean is_raw = type.format == FORMAT_RAW;
    gboolean is_evident = is_disk && (is_raw ? partitions_has_boot_signature(head, length)
                                             : type.format < FORMAT_TAR);
    return (Verdict){ is_disk ? CANDIDATE_DISK : other,
                      is_raw && is_evident ? "a raw disk" : type.description, is_evident };
}

static Verdict judge(const char *name, const guint8 *head, size_t length, gint64 size, int depth)
{
    FileType type = format_identify(head, length);
    if (type.format != FORMAT_COMPRESSED || depth == MAX_COMPRESSION_DEPTH)
        return judge_type(type, name, head, length, size);

    g_autofree guint8 *inner = g_malloc(CANDIDATE_HEAD_BYTES);
    g_auto(Decoder) decoder = { 0 };
    Flow flow = { head, length, inner, CANDIDATE_HEAD_BYTES };
    gboolean is_whole = size == (gint64)length;
    gboolean decoded = decoder_run(&decoder, &flow, is_whole, NULL);
    size_t inner_length = CANDIDATE_HEAD_BYTES - flow.out_left;
    is_whole = is_whole && decoded && flow.out_left;
    /* It may be the disk, and unpacking it says what is wrong with it. */
    if (!is_whole && !inner_length)
        return (Verdict){ CANDIDATE_DISK, type.description };
    return judge(name, inner, inner_length, is_whole ? (gint64)inner_length : SIZE_UNKNOWN,
                 depth + 1);
}

Verdict candidate_judge(const char *name, const guint8 *head, size_t length, gint64 size_bytes)
{
    return judge(name, head, length, size_bytes, 0);
}

gboolean candidate_judge_file(const char *name, const char *path, Verdict *verdict, GError **error)
{
    FileType type = { 0 };
    if (!format_identify_file(path, &type, error))
        return FALSE;
    g_auto(Descriptor) fd = open(path, O_RDONLY | O_CLOEXEC);
    guint8 sector[SECTOR_BYTES];
    ssize_t length = fd < 0 ? -1 : read(fd, sector, sizeof sector);
    if (length < 0)
        return fail_errno(error, "cannot read %s", path);
    *verdict = judge_type(type, name, sector, (size_t)length, lseek(fd, 0, SEEK_END));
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
