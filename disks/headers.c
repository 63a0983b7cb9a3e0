#include "disks/headers.h"

#include <fcntl.h>

#include "api/quantity.h"
#include "base/error.h"
#include "base/file.h"

enum {
    QCOW2_EXTERNAL_DATA_FILE = 1 << 2,
    VHD_DIFFERENCING = 4,
    MOST_DESCRIPTOR_BYTES = 16 * 1024,
    MBR_PROTECTS_GPT = 0xee,
    MOST_GPT_ENTRIES = 128,
};

typedef struct {
    int fd;
    guint64 size;
    gint64 most_bytes;
} Subject;

/* 0 beyond the file's end. */
static guint64 little(const Subject *file, guint64 offset, size_t length)
{
    guint64 value = 0;
    return pread(file->fd, &value, length, (off_t)offset) > 0 ? GUINT64_FROM_LE(value) : 0;
}

static guint64 big(const Subject *file, guint64 offset, size_t length)
{
    return GUINT64_SWAP_LE_BE(little(file, offset, length)) >> (64 - 8 * length);
}

static gboolean has_text(const Subject *file, guint64 offset, const char text[static 8])
{
    guint64 found = GUINT64_TO_LE(little(file, offset, 8));
    return memcmp(&found, text, 8) == 0;
}

static gboolean fail_not_whole(GError **error, const char *what)
{
    return fail(error, ERROR_INVALID,
                "the image refers to %s; to make it whole, " ADVICE_TO_CONVERT, what);
}

static gboolean fail_cut_short(GError **error, const char *sign)
{
    return fail(error, ERROR_INVALID, "the image is cut short: %s; get it again from its maker",
                sign);
}

gboolean headers_check_size(guint64 virtual_bytes, gint64 most_bytes, GError **error)
{
    g_autofree char *most = quantity_format(most_bytes);
    return (virtual_bytes && virtual_bytes <= (guint64)most_bytes) ||
           fail(error, ERROR_INVALID,
                "the image claims a size of %" G_GUINT64_FORMAT " bytes; it must be above zero and "
                "at most %s, which is [images] max_size in the agent's configuration",
                virtual_bytes, most);
}

static gboolean check_qcow2(const Subject *file, GError **error)
{
    if (big(file, 8, 8))
        return fail_not_whole(error, "a backing file");
    if (big(file, 4, 4) >= 3 && big(file, 72, 8) & QCOW2_EXTERNAL_DATA_FILE)
        return fail_not_whole(error, "a data file");
    if (big(file, 32, 4))
        return fail(error, ERROR_INVALID, "the image is encrypted; decrypt it first");
    return headers_check_size(big(file, 24, 8), file->most_bytes, error);
}

static gboolean matches(const char *text, const char *pattern)
{
    return g_regex_match_simple(pattern, text, G_REGEX_RAW | G_REGEX_MULTILINE, 0);
}

static gboolean check_vmdk(const Subject *file, GError **error)
{
    char descriptor[MOST_DESCRIPTOR_BYTES + 1] = "";
    if (pread(file->fd, descriptor, MOST_DESCRIPTOR_BYTES,
              (off_t)(little(file, 28, 8) * SECTOR_BYTES)) < 0)
        *descriptor = '\0';
    if (strstr(descriptor, "parentFileNameHint"))
        return fail_not_whole(error, "a parent vmdk");
    /* With no capacity of its own, QEMU opens the extents that the descriptor names. */
    if (!little(file, 12, 8) ||
        !matches(descriptor, "^createType *= *\"(monolithicSparse|streamOptimized)\"") ||
        matches(descriptor, "^ *(RW|RDONLY|NOACCESS) +\\d++ ++(?!SPARSE)") ||
        matches(descriptor, "(?s) SPARSE \".* SPARSE \""))
        return fail_not_whole(error, "vmdk extents in other files");
    return TRUE;
}

static gboolean check_vhd(const Subject *file, GError **error)
{
    guint64 footer = file->size - SECTOR_BYTES;
    if (!has_text(file, footer, "conectix"))
        return fail_cut_short(error, "it lacks a vhd's footer");
    /* QEMU would take such a one for a whole disk. */
    return big(file, footer + 60, 4) != VHD_DIFFERENCING || fail_not_whole(error, "a parent vhd");
}

static guint64 gpt_sectors(const Subject *file)
{
    if (!has_text(file, SECTOR_BYTES, "EFI PART"))
        return 0;
    guint64 table = little(file, SECTOR_BYTES + 72, 8) * SECTOR_BYTES, sectors = 0;
    guint64 count = MIN(little(file, SECTOR_BYTES + 80, 4), MOST_GPT_ENTRIES);
    guint64 entry_bytes = little(file, SECTOR_BYTES + 84, 4);
    for (guint64 i = 0; i < count; i++)
        sectors = MAX(sectors, little(file, table + i * entry_bytes + 40, 8));
    return sectors;
}

/* 0 if the first sector is no partition table. */
static guint64 partitioned_sectors(const Subject *file)
{
    if (big(file, 510, 2) != 0x55aa)
        return 0;
    guint64 sectors = 0;
    for (guint64 entry = 446; entry < 510; entry += 16) {
        guint64 type = little(file, entry + 4, 1);
        if (little(file, entry, 1) & 0x7f)
            return 0;
        if (type == MBR_PROTECTS_GPT)
            return gpt_sectors(file);
        if (type)
            sectors = MAX(sectors, little(file, entry + 8, 4) + little(file, entry + 12, 4));
    }
    return sectors;
}

static gboolean check_raw(const Subject *file, GError **error)
{
    if (file->size % SECTOR_BYTES)
        return fail(error, ERROR_INVALID,
                    "the file has no known format, and as a raw disk it would end inside a sector; "
                    "check that it is whole");
    return partitioned_sectors(file) <= file->size / SECTOR_BYTES ||
           fail_cut_short(error, "its partitions reach beyond its end");
}

static gboolean check_iso(const Subject *file, GError **error)
{
    return little(file, 32768 + 80, 4) * little(file, 32768 + 128, 2) <= file->size ||
           fail_cut_short(error, "the ISO's volume reaches beyond its end");
}

gboolean headers_check(const char *path, Format format, gint64 most_bytes, GError **error)
{
    /* QEMU itself refuses a vdi or a vhdx that has a parent. */
    static gboolean (*const checks[FORMAT_TAR])(const Subject *file, GError **error) = {
        [FORMAT_RAW] = check_raw,   [FORMAT_ISO] = check_iso, [FORMAT_QCOW2] = check_qcow2,
        [FORMAT_VMDK] = check_vmdk, [FORMAT_VHD] = check_vhd,
    };
    g_auto(Descriptor) fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return fail_errno(error, "cannot read %s", path);
    Subject file = { fd, (guint64)lseek(fd, 0, SEEK_END), most_bytes };
    return !checks[format] || checks[format](&file, error);
}
