#include "disks/headers.h"

#include <fcntl.h>

#include "api/quantity.h"
#include "base/error.h"
#include "base/file.h"
#include "disks/layout.h"

/* The first 8 bytes of each GUID. */
#define VHDX_METADATA_GUID "\x06\xa2\x7c\x8b\x90\x47\x9a\x4b"
#define VHDX_PARAMETERS_GUID "\x37\x67\xa1\xca\x36\xfa\x43\x4d"
#define VHDX_SECTOR_SIZE_GUID "\x1d\xbf\x41\x81\x6f\xa9\x09\x47"

enum {
    QCOW2_EXTERNAL_DATA_FILE = 1 << 2,
    VHD_DIFFERENCING = 4,
    MAX_DESCRIPTOR_BYTES = 16 * 1024,
    QCOW2_DIRTY = 1 << 0,
    VHD_MAX_GEOMETRY_SECTORS = 65535 * 16 * 255,
    VHDX_FIRST_HEADER = 64 * 1024,
    VHDX_SECOND_HEADER = 128 * 1024,
    VHDX_REGIONS = 192 * 1024,
    VHDX_ENTRY_BYTES = 32,
    VHDX_HAS_PARENT = 1 << 1,
    MAX_VHDX_ENTRIES = 2047,
};

typedef struct {
    int fd;
    guint64 size;
    gint64 max_bytes;
} ImageFile;

/* Reads a little-endian integer. Returns 0 beyond the end of the file. */
static guint64 read_le(const ImageFile *file, guint64 offset, size_t length)
{
    guint64 value = 0;
    return pread(file->fd, &value, length, (off_t)offset) > 0 ? GUINT64_FROM_LE(value) : 0;
}

static guint64 read_be(const ImageFile *file, guint64 offset, size_t length)
{
    return GUINT64_SWAP_LE_BE(read_le(file, offset, length)) >> (64 - 8 * length);
}

static gboolean has_text(const ImageFile *file, guint64 offset, const char text[static 8])
{
    guint64 found = GUINT64_TO_LE(read_le(file, offset, 8));
    return memcmp(&found, text, 8) == 0;
}

static gboolean fail_external_reference(GError **error, const char *what)
{
    return fail(error, ERROR_INVALID,
                "the image refers to %s; to make it self-contained, " ADVICE_TO_CONVERT, what);
}

static gboolean fail_truncated(GError **error, const char *symptom)
{
    return fail(error, ERROR_INVALID, "the image is cut short: %s; get it again from its publisher",
                symptom);
}

gboolean headers_check_size(guint64 virtual_bytes, gint64 max_bytes, GError **error)
{
    g_autofree char *max = quantity_format(max_bytes);
    return (virtual_bytes && virtual_bytes <= (guint64)max_bytes) ||
           fail(error, ERROR_INVALID,
                "the image claims a size of %" G_GUINT64_FORMAT " bytes; it must be above zero and "
                "at most %s, which is [images] max_size in the agent's configuration",
                virtual_bytes, max);
}

static gboolean check_qcow2(const ImageFile *file, GError **error)
{
    if (read_be(file, 8, 8))
        return fail_external_reference(error, "a backing file");
    if (read_be(file, 4, 4) >= 3 && read_be(file, 72, 8) & QCOW2_EXTERNAL_DATA_FILE)
        return fail_external_reference(error, "a data file");
    if (read_be(file, 32, 4))
        return fail(error, ERROR_INVALID, "the image is encrypted; decrypt it first");
    return headers_check_size(read_be(file, 24, 8), file->max_bytes, error);
}

static gboolean matches(const char *text, const char *pattern)
{
    return g_regex_match_simple(pattern, text, G_REGEX_RAW | G_REGEX_MULTILINE, 0);
}

static gboolean check_vmdk(const ImageFile *file, GError **error)
{
    char descriptor[MAX_DESCRIPTOR_BYTES + 1] = "";
    if (pread(file->fd, descriptor, MAX_DESCRIPTOR_BYTES,
              (off_t)(read_le(file, 28, 8) * SECTOR_BYTES)) < 0)
        *descriptor = '\0';
    if (strstr(descriptor, "parentFileNameHint"))
        return fail_external_reference(error, "a parent vmdk");
    /* If the header's capacity is 0, QEMU opens the extents that the descriptor names. */
    if (!read_le(file, 12, 8) ||
        !matches(descriptor, "^createType *= *\"(monolithicSparse|streamOptimized)\"") ||
        matches(descriptor, "^ *(RW|RDONLY|NOACCESS) +\\d++ ++(?!SPARSE)") ||
        matches(descriptor, "(?s) SPARSE \".* SPARSE \""))
        return fail_external_reference(error, "vmdk extents in other files");
    return TRUE;
}

static gboolean check_vhd(const ImageFile *file, GError **error)
{
    guint64 footer = file->size - SECTOR_BYTES;
    if (!has_text(file, footer, "conectix"))
        return fail_truncated(error, "it lacks a vhd's footer");
    /* QEMU would mistake a differencing vhd for a complete disk. */
    return read_be(file, footer + 60, 4) != VHD_DIFFERENCING ||
           fail_external_reference(error, "a parent vhd");
}

/* Returns the offset in the vhdx table entry whose GUID starts with `guid`, or 0. */
static guint64 find_in_vhdx_table(const ImageFile *file, guint64 entries, guint64 count,
                                  const char guid[static 8], size_t offset_bytes)
{
    for (guint64 i = 0; i < MIN(count, MAX_VHDX_ENTRIES); i++)
        if (has_text(file, entries + i * VHDX_ENTRY_BYTES, guid))
            return read_le(file, entries + i * VHDX_ENTRY_BYTES + 16, offset_bytes);
    return 0;
}

/* QEMU refuses a vhdx with a parent or with 4K sectors, but does not say why. */
static gboolean check_vhdx(const ImageFile *file, GError **error)
{
    guint64 metadata = find_in_vhdx_table(
        file, VHDX_REGIONS + 16, read_le(file, VHDX_REGIONS + 8, 4), VHDX_METADATA_GUID, 8);
    guint64 count = metadata ? read_le(file, metadata + 10, 2) : 0;
    guint64 parameters = find_in_vhdx_table(file, metadata + 32, count, VHDX_PARAMETERS_GUID, 4);
    guint64 sector = find_in_vhdx_table(file, metadata + 32, count, VHDX_SECTOR_SIZE_GUID, 4);
    if (parameters && read_le(file, metadata + parameters + 4, 4) & VHDX_HAS_PARENT)
        return fail_external_reference(error, "a parent vhdx");
    return !sector || read_le(file, metadata + sector, 4) != 4096 ||
           fail(error, ERROR_INVALID, MESSAGE_4K_SECTORS);
}

static gboolean check_raw(const ImageFile *file, GError **error)
{
    if (file->size % SECTOR_BYTES)
        return fail(error, ERROR_INVALID,
                    "the file has no known format, and as a raw disk it would end inside a sector; "
                    "check that it is a complete disk image");
    return file->size > SECTOR_BYTES || read_be(file, 510, 2) == 0x55aa ||
           fail(error, ERROR_INVALID,
                "the file is 512 bytes of no known format, perhaps a signature; check its address");
}

static gboolean check_iso(const ImageFile *file, GError **error)
{
    return read_le(file, 32768 + 80, 4) * read_le(file, 32768 + 128, 2) <= file->size ||
           fail_truncated(error, "the ISO's volume reaches beyond its end");
}

gboolean headers_check(const char *path, Format format, gint64 max_bytes, GError **error)
{
    /* QEMU itself refuses a vdi that has a parent. */
    static gboolean (*const checks[FORMAT_TAR])(const ImageFile *file, GError **error) = {
        [FORMAT_RAW] = check_raw,   [FORMAT_ISO] = check_iso, [FORMAT_QCOW2] = check_qcow2,
        [FORMAT_VMDK] = check_vmdk, [FORMAT_VHD] = check_vhd, [FORMAT_VHDX] = check_vhdx,
    };
    g_auto(Descriptor) fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return fail_errno(error, "cannot read %s", path);
    ImageFile file = { fd, (guint64)lseek(fd, 0, SEEK_END), max_bytes };
    return !checks[format] || checks[format](&file, error);
}

static gboolean has_vhdx_log(const ImageFile *file)
{
    guint64 current =
        read_le(file, VHDX_FIRST_HEADER + 8, 8) > read_le(file, VHDX_SECOND_HEADER + 8, 8)
            ? VHDX_FIRST_HEADER
            : VHDX_SECOND_HEADER;
    return read_le(file, current + 48, 8) || read_le(file, current + 56, 8);
}

/* Virtual PC and QEMU define a vhd's size by its geometry. QEMU 7.2 uses the stated size only for
 * the other creators that it knows, and would truncate a disk from VirtualBox or Azure. */
static gboolean has_short_geometry(const ImageFile *file)
{
    guint64 footer = file->size - SECTOR_BYTES;
    char creator[5] = "";
    guint64 sectors = read_be(file, footer + 56, 2) * read_be(file, footer + 58, 1) *
                      read_be(file, footer + 59, 1);
    return pread(file->fd, creator, 4, (off_t)footer + 28) == 4 &&
           !matches(creator, "^(vpc |qemu|qem2|win |d2v |CTXS|tap)$") &&
           sectors != VHD_MAX_GEOMETRY_SECTORS &&
           sectors != read_be(file, footer + 48, 8) / SECTOR_BYTES;
}

Quirks headers_read_quirks(const char *path, Format format)
{
    g_auto(Descriptor) fd = open(path, O_RDONLY | O_CLOEXEC);
    ImageFile file = { fd, fd < 0 ? 0 : (guint64)lseek(fd, 0, SEEK_END) };
    return (Quirks){
        .is_dirty = format == FORMAT_VHDX ? has_vhdx_log(&file)
                                          : format == FORMAT_QCOW2 && read_be(&file, 4, 4) >= 3 &&
                                                read_be(&file, 72, 8) & QCOW2_DIRTY,
        .has_short_geometry = format == FORMAT_VHD && has_short_geometry(&file),
    };
}
