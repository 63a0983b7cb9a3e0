#include "disks/validate.h"

#include <stdio.h>
#include <sys/stat.h>

#include "api/quantity.h"
#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "disks/headers.h"
#include "disks/layout.h"
#include "disks/qemu_img.h"

enum {
    /* qemu-img's timeout is this long, plus the same again for each GiB of the file. */
    TIMEOUT_S = 120,
};

static const struct {
    const char *name;
    const char *driver;
    gboolean has_check;
} formats[] = {
    [FORMAT_RAW] = { "raw", "raw" },
    [FORMAT_ISO] = { "iso", "raw" },
    [FORMAT_QCOW2] = { "qcow2", "qcow2", TRUE },
    [FORMAT_VMDK] = { "vmdk", "vmdk", TRUE },
    [FORMAT_VDI] = { "vdi", "vdi", TRUE },
    [FORMAT_VHD] = { "vhd", "vpc" },
    [FORMAT_VHDX] = { "vhdx", "vhdx", TRUE },
};

typedef struct {
    gint64 virtual_bytes;
    gint64 data_end; /* An offset in the file. */
    gboolean has_parent;
    gboolean has_compressed_data;
} ImageScan;

static void read_info_line(const char *line, gpointer data)
{
    ImageScan *scan = data;
    if (g_str_has_prefix(line, "    \"virtual-size\": "))
        scan->virtual_bytes = text_number_after(line, ": ");
    scan->has_parent |= strstr(line, "\"backing-filename\":") != NULL;
}

static void read_map_line(const char *line, gpointer data)
{
    ImageScan *scan = data;
    if (!strstr(line, "\"data\": true"))
        return;
    gint64 offset = text_number_after(line, "\"offset\": ");
    gint64 length = text_number_after(line, "\"length\": ");
    if (strstr(line, "\"offset\": "))
        scan->data_end = MAX(scan->data_end, MIN(offset, G_MAXINT64 - length) + length);
    else
        scan->has_compressed_data = TRUE;
}

/* Distinguishes a damaged image from a feature that qemu-img lacks and a limit that it hit. */
static gboolean prefix_image_error(GError **error)
{
    if (!error_is(*error, ERROR_INVALID))
        return FALSE;
    const char *message = (*error)->message;
    if (text_matches(message, "(?i)unsupported|not supported|unknown compression|too (big|large)"))
        g_prefix_error(error,
                       "this host's QEMU cannot read the image; export it as qcow2 or raw: ");
    else if (text_matches(message, "^qemu-img (was stopped|ended early)|(?i)allocate memory"))
        g_prefix_error(error, "the image could not be checked: ");
    else
        g_prefix_error(error, "the image is damaged or cut short: ");
    return FALSE;
}

/* Returns the file name argument for qemu-img, with any options that the quirks require. */
static char *source_argument(const char *path, Quirks quirks)
{
    if (!quirks.has_short_geometry)
        return g_strdup(path);
    g_autoptr(json_t) options = json_pack("{s:s, s:{s:s, s:s}}", "force_size_calc", "current_size",
                                          "file", "driver", "file", "filename", path);
    g_autofree char *text = json_print(options);
    return g_strconcat("json:", text, NULL);
}

/* Repairs a dirty image, as QEMU does whenever it opens one for writing. */
static gboolean repair(const QemuImg *options, const char *path, const char *driver, GError **error)
{
    return qemu_img_run(options,
                        (const char *[]){ "check", "-q", "-r", "all", "-f", driver, path, NULL },
                        error) ||
           prefix_image_error(error);
}

/* QEMU reads zeros beyond a file's end, so `convert` alone would accept a truncated image. */
static gboolean scan_image(QemuImg options, const char *path, Format format, gint64 file_bytes,
                           gint64 max_bytes, ImageScan *scan, GError **error)
{
    const char *driver = formats[format].driver;
    options.data = scan;
    options.read_line = read_info_line;
    if (!qemu_img_run(&options,
                      (const char *[]){ "info", "--output=json", "-f", driver, path, NULL }, error))
        return prefix_image_error(error);
    if (scan->has_parent)
        return fail(
            error, ERROR_INVALID,
            "the image refers to a backing file; to make it self-contained, " ADVICE_TO_CONVERT);
    if (!headers_check_size((guint64)scan->virtual_bytes, max_bytes, error))
        return FALSE;

    options.read_line = read_map_line;
    return ((!formats[format].has_check ||
             qemu_img_run(&options, (const char *[]){ "check", "-q", "-f", driver, path, NULL },
                          error)) &&
            qemu_img_run(&options,
                         (const char *[]){ "map", "--output=json", "-f", driver, path, NULL },
                         error) &&
            (scan->data_end <= file_bytes ||
             fail(error, ERROR_INVALID, "it has data beyond the file's end"))) ||
           prefix_image_error(error);
}

gboolean image_validate(const char *path, Format format, gint64 max_bytes, const char *result,
                        ImageInfo *info, GCancellable *cancellable, GError **error)
{
    struct stat file;
    if (stat(path, &file) != 0)
        return fail_errno(error, "cannot read %s", path);
    g_autofree char *dir = g_path_get_dirname(result);
    QemuImg options = { cancellable, TIMEOUT_S * (1 + file.st_blocks * SECTOR_BYTES / GIB), dir };
    const char *driver = formats[format].driver;
    gboolean is_raw = g_str_equal(driver, "raw");

    ImageScan scan = { is_raw ? quantity_round_up(file.st_size, SECTOR_BYTES) : 0 };
    Quirks quirks = headers_read_quirks(path, format);
    g_autofree char *source = source_argument(path, quirks);
    if (!headers_check(path, format, max_bytes, error) ||
        (quirks.is_dirty && !repair(&options, path, driver, error)) ||
        (!is_raw && !scan_image(options, source, format, file.st_size, max_bytes, &scan, error)))
        return FALSE;

    /* Only decompression proves compressed clusters intact, and it saves guests that work. */
    if (is_raw || (format == FORMAT_QCOW2 && !scan.has_compressed_data)) {
        if (rename(path, result) != 0)
            return fail_errno(error, "cannot rename %s", path);
    } else if (!qemu_img_run(
                   &options,
                   (const char *[]){ "convert", "-f", driver, "-O", "qcow2", source, result, NULL },
                   error)) {
        return prefix_image_error(error);
    }
    if (format != FORMAT_ISO && !layout_check(&options, result, is_raw, scan.virtual_bytes, error))
        return FALSE;
    if (stat(result, &file) != 0)
        return fail_errno(error, "cannot read %s", result);
    *info = (ImageInfo){ formats[format].name, is_raw ? "raw" : "qcow2", scan.virtual_bytes,
                         file.st_size, quirks.has_short_geometry };
    return TRUE;
}
