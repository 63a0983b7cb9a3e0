#include "disks/format.h"

#include <fcntl.h>

#include "base/error.h"
#include "base/file.h"
#include "disks/codecs.h"

/* A negative offset counts from the end. */
static const struct {
    off_t offset;
    const char *magic;
    Format format;
    const char *refusal;
} signs[] = {
    { 0, "QFI\xfb", FORMAT_QCOW2 },
    { 0, "KDMV", FORMAT_VMDK },
    { 64, "\x7f\x10\xda\xbe", FORMAT_VDI },
    { 0, "vhdxfile", FORMAT_VHDX },
    { 0, "conectix", FORMAT_VHD },
    { 257, "ustar", FORMAT_TAR },
    /* A VHD of fixed size has only a footer. */
    { -SECTOR_BYTES, "conectix", FORMAT_VHD },
    { 32769, "CD001", FORMAT_ISO },
    { 0, "# Disk DescriptorFile",
      .refusal = "a vmdk descriptor, which refers to other files; " ADVICE_TO_CONVERT },
    { 0, "COWD", .refusal = "a vmdk delta, which refers to another file; " ADVICE_TO_CONVERT },
    { 0, "QED", .refusal = "a qed disk; " ADVICE_TO_CONVERT },
    { 0, "PK\x03\x04", .refusal = "a zip archive; unpack it first" },
    { 0, "7z\xbc\xaf", .refusal = "a 7z archive; unpack it first" },
    { 0, "\x04\x22\x4d\x18", .refusal = "compressed with lz4; use gzip, xz, zstd or bzip2" },
};

static gboolean has_magic(int fd, off_t offset, const char *magic)
{
    char found[32];
    size_t length = strlen(magic);
    return pread(fd, found, length, offset) == (ssize_t)length && memcmp(found, magic, length) == 0;
}

static gboolean check_not_text(const char *head, size_t length, GError **error)
{
    for (size_t i = 0; i < length; i++)
        if (g_ascii_iscntrl(head[i]) && !g_ascii_isspace(head[i]))
            return TRUE;
    return fail(error, ERROR_INVALID, "the file is %s, not a disk image; check its address",
                !length ? "empty"
                : strcasestr(head, "<html") || strcasestr(head, "<!doctype html")
                    ? "an HTML web page, perhaps of an error or a sign-in"
                    : "text");
}

gboolean format_detect(const char *path, Format *format, GError **error)
{
    g_auto(Descriptor) fd = open(path, O_RDONLY | O_CLOEXEC);
    char head[SECTOR_BYTES + 1] = "";
    ssize_t length = fd < 0 ? -1 : read(fd, head, SECTOR_BYTES);
    if (length < 0)
        return fail_errno(error, "cannot read %s", path);

    *format = FORMAT_COMPRESSED;
    if (codec_detect((const guint8 *)head))
        return TRUE;
    off_t size = lseek(fd, 0, SEEK_END);
    for (size_t i = 0; i < G_N_ELEMENTS(signs); i++) {
        *format = signs[i].format;
        if (has_magic(fd, signs[i].offset + (signs[i].offset < 0 ? size : 0), signs[i].magic))
            return !signs[i].refusal ||
                   fail(error, ERROR_INVALID, "the file is %s", signs[i].refusal);
    }
    *format = FORMAT_RAW;
    return check_not_text(head, (size_t)length, error);
}
