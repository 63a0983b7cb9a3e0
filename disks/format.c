#include "disks/format.h"

#include <fcntl.h>

#include "base/error.h"
#include "base/file.h"
#include "disks/codecs.h"
#include "disks/signatures.h"

enum {
    TAR_CHECKSUM = 148,
    TAR_CHECKSUM_BYTES = 8,
    TAR_TYPE = 156,
    TAR_MAGIC = 257,
    TAR_END_BYTES = 2 * SECTOR_BYTES,
    TAR_RECORD_BYTES = 20 * SECTOR_BYTES,
    PE_HEADER_OFFSET = 60,
};

static const char plain_text[] = "text";

static const char *const default_advice[] = {
    [FORMAT_UNSUPPORTED_DISK] = ADVICE_TO_CONVERT,
    [FORMAT_UNSUPPORTED_WRAPPER] = "unpack it first, or use tar, gzip, xz, zstd or bzip2",
    [FORMAT_NOT_A_DISK] = "check its address, and give a disk image",
};

/* V7 archives and volume labels have no magic number, but every tar header has a checksum. */
static gboolean is_tar(const guint8 *head, size_t length)
{
    if (length < SECTOR_BYTES)
        return FALSE;
    guint64 sum = 0;
    for (size_t i = 0; i < SECTOR_BYTES; i++)
        sum += i >= TAR_CHECKSUM && i < TAR_CHECKSUM + TAR_CHECKSUM_BYTES ? ' ' : head[i];
    g_autofree char *stated = g_strndup((const char *)head + TAR_CHECKSUM, TAR_CHECKSUM_BYTES);
    return g_ascii_strtoull(stated, NULL, 8) == sum || memcmp(head + TAR_MAGIC, "ustar", 5) == 0;
}

static gboolean is_later_tar_volume(const guint8 *head, size_t length)
{
    size_t header = head[TAR_TYPE] == 'V' && length >= TAR_END_BYTES ? SECTOR_BYTES : 0;
    static const char keyword[] = " GNU.volume.offset=";
    return head[header + TAR_TYPE] == 'M' ||
           (head[TAR_TYPE] == 'g' &&
            memmem(head, MIN(length, TAR_END_BYTES), keyword, sizeof keyword - 1));
}

static gboolean is_empty_tar(const guint8 *head, size_t length)
{
    return (length == TAR_END_BYTES || length == TAR_RECORD_BYTES) && !*head &&
           memcmp(head, head + 1, length - 1) == 0;
}

static gboolean is_pe_program(const guint8 *head, size_t length)
{
    guint32 offset;
    if (length < SECTOR_BYTES || memcmp(head, "MZ", 2) != 0)
        return FALSE;
    memcpy(&offset, head + PE_HEADER_OFFSET, sizeof offset);
    offset = GUINT32_FROM_LE(offset);
    return offset <= length - 4 && memcmp(head + offset, "PE\0\0", 4) == 0;
}

static gboolean is_text(const guint8 *head, size_t length)
{
    gboolean is_utf16 =
        length >= 2 && (memcmp(head, "\xff\xfe", 2) == 0 || memcmp(head, "\xfe\xff", 2) == 0);
    for (size_t i = is_utf16 ? 2 : 0; i < length; i++)
        if (head[i] ? head[i] == 0xff || (g_ascii_iscntrl(head[i]) && !g_ascii_isspace(head[i]) &&
                                          head[i] != '\033')
                    : !is_utf16)
            return FALSE;
    return TRUE;
}

static const char *describe_text(const guint8 *head, size_t length)
{
    g_autofree char *start = g_strndup((const char *)head, MIN(length, SECTOR_BYTES));
    return strcasestr(start, "<html") || strcasestr(start, "<!doctype html")
               ? "an HTML web page, perhaps of an error or a sign-in"
           : strstr(start, "<Envelope") || strstr(start, ":Envelope") ? "an OVF descriptor"
           : strstr(start, "git-lfs")                                 ? "a Git LFS pointer (text)"
                                                                      : plain_text;
}

FileType format_identify(const guint8 *head, size_t length)
{
    length = MIN(length, FORMAT_HEAD_BYTES);
    if (!length)
        return (FileType){ FORMAT_NOT_A_DISK, "empty" };
    if (codec_detect(head, length))
        return (FileType){ FORMAT_COMPRESSED, "compressed data" };
    /* A tar starts with a file's name, which may look like any magic number. */
    if (is_tar(head, length))
        return is_later_tar_volume(head, length)
                   ? (FileType){ FORMAT_UNSUPPORTED_WRAPPER, "one volume of a multi-volume tar",
                                 "extract the disk from all the volumes first" }
                   : (FileType){ FORMAT_TAR, "a tar archive" };
    const FileType *type = signatures_match(head, length);
    if (type)
        return *type;
    const char *other = is_empty_tar(head, length)    ? "an empty tar archive"
                        : is_pe_program(head, length) ? "an EFI or Windows program"
                        : is_text(head, length)       ? describe_text(head, length)
                                                      : NULL;
    return other ? (FileType){ FORMAT_NOT_A_DISK, other }
                 : (FileType){ FORMAT_RAW, "data of no known format" };
}

gboolean format_check_content(const guint8 head[static FORMAT_HEAD_BYTES], guint64 size_bytes,
                              GError **error)
{
    gboolean fits_in_head = size_bytes <= FORMAT_HEAD_BYTES;
    size_t length = MIN(size_bytes, FORMAT_HEAD_BYTES), unpadded = length;
    /* A conversion fills the last sector with zeros. */
    while (fits_in_head && unpadded && !head[unpadded - 1])
        unpadded--;
    if (!unpadded)
        return TRUE;
    FileType type = format_identify(head, is_text(head, unpadded) ? unpadded : length);
    /* A large disk that was filled with a pattern can look like text at its start. */
    if (type.format <= FORMAT_ISO || (type.description == plain_text && !fits_in_head))
        return TRUE;
    return fail(
        error, ERROR_INVALID,
        "the disk inside the image is %s, which a guest cannot use as a disk; check the "
        "file that the image was converted from, and import that file or a disk made from it",
        type.description);
}

gboolean format_identify_file(const char *path, FileType *type, GError **error)
{
    g_auto(Descriptor) fd = open(path, O_RDONLY | O_CLOEXEC);
    g_autofree guint8 *head = g_malloc(FORMAT_HEAD_BYTES);
    ssize_t length = fd < 0 ? -1 : read(fd, head, FORMAT_HEAD_BYTES);
    if (length < 0)
        return fail_errno(error, "cannot read %s", path);
    *type = format_identify(head, (size_t)length);

    char footer[8];
    gboolean has_header = type->format > FORMAT_ISO && type->format <= FORMAT_COMPRESSED;
    if (has_header ||
        pread(fd, footer, sizeof footer, lseek(fd, 0, SEEK_END) - SECTOR_BYTES) != sizeof footer)
        return TRUE;
    if (memcmp(footer, "conectix", sizeof footer) == 0)
        *type = (FileType){ FORMAT_VHD, "a vhd disk" };
    else if (memcmp(footer, "koly\0\0\0\4", sizeof footer) == 0)
        *type = (FileType){ FORMAT_UNSUPPORTED_DISK, "an Apple dmg image" };
    return TRUE;
}

gboolean format_detect(const char *path, Format *format, GError **error)
{
    FileType type = { 0 };
    if (!format_identify_file(path, &type, error))
        return FALSE;
    *format = type.format;
    return type.format <= FORMAT_COMPRESSED ||
           fail(error, ERROR_INVALID, "the file is %s%s; %s", type.description,
                type.format == FORMAT_NOT_A_DISK && !type.advice ? ", not a disk image" : "",
                type.advice ? type.advice : default_advice[type.format]);
}
