#include "disks/format.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "api/quantity.h"
#include "base/error.h"
#include "base/file.h"
#include "disks/qemu_img.h"

#define MOST_VIRTUAL_BYTES (GIB * 1024 * 64)

enum {
    SECTOR_BYTES = 512,
    QCOW2_EXTERNAL_DATA_FILE = 1 << 2,
};

#define UNPACK "unpack it first"
#define CONVERT "convert it with `qemu-img convert -O qcow2`"

/* Each of these would otherwise pass for a raw disk. A negative offset counts from the end. */
static const struct {
    off_t offset;
    const char *magic;
    const char *what;
    const char *way_out;
} refused[] = {
    { 0, "\x1f\x8b\x08", "compressed with gzip", UNPACK },
    { 0, "\xfd\x37zXZ", "compressed with xz", UNPACK },
    { 0, "\x28\xb5\x2f\xfd", "compressed with zstd", UNPACK },
    { 0, "BZh", "compressed with bzip2", UNPACK },
    { 0, "PK\x03\x04", "a zip archive", UNPACK },
    { 257, "ustar", "a tar archive", UNPACK },
    { 0, "KDMV", "a vmdk disk", CONVERT },
    { 0, "# Disk DescriptorFile", "a vmdk descriptor", CONVERT },
    { 0, "vhdxfile", "a vhdx disk", CONVERT },
    { 0, "QED", "a qed disk", CONVERT },
    { -SECTOR_BYTES, "conectix", "a vhd disk", CONVERT },
    { 64, "\x7f\x10\xda\xbe", "a vdi disk", CONVERT },
    { 32769, "CD001", "an ISO", "use a cloud image with the system installed" },
};

static gboolean has_magic(int fd, off_t offset, const char *magic)
{
    char found[32];
    size_t length = strlen(magic);
    return pread(fd, found, length, offset) == (ssize_t)length && memcmp(found, magic, length) == 0;
}

static guint64 big_endian(const guint8 *bytes, size_t length)
{
    guint64 value = 0;
    for (size_t i = 0; i < length; i++)
        value = value << 8 | bytes[i];
    return value;
}

/* The header is read here, and not by qemu-img, so that no file that it names is ever opened. */
static gboolean inspect_qcow2(const char *path, const guint8 *header, ImageFacts *facts,
                              GError **error)
{
    guint64 version = big_endian(header + 4, 4);
    guint64 virtual_bytes = big_endian(header + 24, 8);
    if (big_endian(header + 8, 8) ||
        (version >= 3 && big_endian(header + 72, 8) & QCOW2_EXTERNAL_DATA_FILE))
        return fail(error, ERROR_INVALID,
                    "the image names a backing file or data file; make it whole: " CONVERT);
    if (big_endian(header + 32, 4))
        return fail(error, ERROR_INVALID, "the image is encrypted; decrypt it first");
    if (virtual_bytes == 0 || virtual_bytes > MOST_VIRTUAL_BYTES)
        return fail(error, ERROR_INVALID,
                    "the image claims a size of %" G_GUINT64_FORMAT " bytes; it must be above zero "
                    "and at most 64Ti",
                    virtual_bytes);

    facts->format = "qcow2";
    facts->virtual_bytes = (gint64)virtual_bytes;
    if (qemu_img_run((const char *[]){ "check", "-q", "-f", "qcow2", path, NULL }, error))
        return TRUE;
    g_prefix_error(error, "the image is damaged or cut short: ");
    return FALSE;
}

static gboolean is_text(const guint8 *head, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (g_ascii_iscntrl(head[i]) && !g_ascii_isspace(head[i]))
            return FALSE;
    return TRUE;
}

gboolean format_inspect(const char *path, ImageFacts *facts, GError **error)
{
    g_auto(Descriptor) fd = open(path, O_RDONLY | O_CLOEXEC);
    struct stat file;
    guint8 head[SECTOR_BYTES] = { 0 };
    ssize_t length = fd < 0 ? -1 : pread(fd, head, sizeof head, 0);
    if (length < 0 || fstat(fd, &file) != 0)
        return fail_errno(error, "cannot read %s", path);

    *facts = (ImageFacts){ "raw", file.st_size, file.st_size };
    if (has_magic(fd, 0, "QFI\xfb"))
        return inspect_qcow2(path, head, facts, error);

    for (size_t i = 0; i < G_N_ELEMENTS(refused); i++) {
        off_t offset = refused[i].offset + (refused[i].offset < 0 ? file.st_size : 0);
        if (has_magic(fd, offset, refused[i].magic))
            return fail(error, ERROR_INVALID,
                        "the file is %s, and this version of dvpnode takes qcow2 and raw; %s",
                        refused[i].what, refused[i].way_out);
    }
    if (is_text(head, (size_t)length))
        return fail(error, ERROR_INVALID, "the file is %s, not a disk image; check the URL",
                    length ? "text, such as a web page" : "empty");
    if (file.st_size % SECTOR_BYTES)
        return fail(error, ERROR_INVALID,
                    "the file is not qcow2, and as a raw disk it would end inside a sector; "
                    "check that it is whole");
    return TRUE;
}
