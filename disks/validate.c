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
    /* qemu-img gets this long, and as long again for each GiB of the file. */
    PATIENCE_S = 120,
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
    gint64 data_end; /* In the file. */
    gboolean has_parent;
    gboolean has_compressed_data;
} Survey;

static void read_info_line(const char *line, gpointer data)
{
    Survey *found = data;
    if (g_str_has_prefix(line, "    \"virtual-size\": "))
        found->virtual_bytes = text_number_after(line, ": ");
    found->has_parent |= strstr(line, "\"backing-filename\":") != NULL;
}

static void read_map_line(const char *line, gpointer data)
{
    Survey *found = data;
    if (!strstr(line, "\"data\": true"))
        return;
    gint64 offset = text_number_after(line, "\"offset\": ");
    gint64 length = text_number_after(line, "\"length\": ");
    if (strstr(line, "\"offset\": "))
        found->data_end = MAX(found->data_end, MIN(offset, G_MAXINT64 - length) + length);
    else
        found->has_compressed_data = TRUE;
}

/* qemu-img also fails on a feature that it lacks and at its limits, which are no damage. */
static gboolean blame_image(GError **error)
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

/* The name by which qemu-img opens the file. */
static char *name_source(const char *path, Quirks quirks)
{
    if (!quirks.has_short_geometry)
        return g_strdup(path);
    g_autoptr(json_t) options = json_pack("{s:s, s:{s:s, s:s}}", "force_size_calc", "current_size",
                                          "file", "driver", "file", "filename", path);
    g_autofree char *text = json_print(options);
    return g_strconcat("json:", text, NULL);
}

/* QEMU does the same whenever it opens such a file for writing. */
static gboolean recover(const QemuImg *how, const char *path, const char *driver, GError **error)
{
    return qemu_img_run(how,
                        (const char *[]){ "check", "-q", "-r", "all", "-f", driver, path, NULL },
                        error) ||
           blame_image(error);
}

/* QEMU reads zeros beyond a file's end, so that `convert` succeeds on one that is cut short. */
static gboolean survey(QemuImg how, const char *path, Format format, gint64 file_bytes,
                       gint64 max_bytes, Survey *found, GError **error)
{
    const char *driver = formats[format].driver;
    how.data = found;
    how.read_line = read_info_line;
    if (!qemu_img_run(&how, (const char *[]){ "info", "--output=json", "-f", driver, path, NULL },
                      error))
        return blame_image(error);
    if (found->has_parent)
        return fail(error, ERROR_INVALID,
                    "the image refers to a backing file; to make it whole, " ADVICE_TO_CONVERT);
    if (!headers_check_size((guint64)found->virtual_bytes, max_bytes, error))
        return FALSE;

    how.read_line = read_map_line;
    return ((!formats[format].has_check ||
             qemu_img_run(&how, (const char *[]){ "check", "-q", "-f", driver, path, NULL },
                          error)) &&
            qemu_img_run(&how, (const char *[]){ "map", "--output=json", "-f", driver, path, NULL },
                         error) &&
            (found->data_end <= file_bytes ||
             fail(error, ERROR_INVALID, "it has data beyond the file's end"))) ||
           blame_image(error);
}

gboolean image_validate(const char *path, Format format, gint64 max_bytes, const char *result,
                        ImageInfo *info, GCancellable *cancellable, GError **error)
{
    struct stat file;
    if (stat(path, &file) != 0)
        return fail_errno(error, "cannot read %s", path);
    g_autofree char *dir = g_path_get_dirname(result);
    QemuImg how = { cancellable, PATIENCE_S * (1 + file.st_blocks * SECTOR_BYTES / GIB), dir };
    const char *driver = formats[format].driver;
    gboolean is_raw = g_str_equal(driver, "raw");

    Survey found = { is_raw ? quantity_round_up(file.st_size, SECTOR_BYTES) : 0 };
    Quirks quirks = headers_read_quirks(path, format);
    g_autofree char *source = name_source(path, quirks);
    if (!headers_check(path, format, max_bytes, error) ||
        (quirks.is_dirty && !recover(&how, path, driver, error)) ||
        (!is_raw && !survey(how, source, format, file.st_size, max_bytes, &found, error)))
        return FALSE;

    /* Only unpacking shows that compressed clusters are whole, and guests are spared it later. */
    if (is_raw || (format == FORMAT_QCOW2 && !found.has_compressed_data)) {
        if (rename(path, result) != 0)
            return fail_errno(error, "cannot rename %s", path);
    } else if (!qemu_img_run(
                   &how,
                   (const char *[]){ "convert", "-f", driver, "-O", "qcow2", source, result, NULL },
                   error)) {
        return blame_image(error);
    }
    if (format != FORMAT_ISO && !layout_check(&how, result, is_raw, found.virtual_bytes, error))
        return FALSE;
    if (stat(result, &file) != 0)
        return fail_errno(error, "cannot read %s", result);
    *info = (ImageInfo){ formats[format].name, is_raw ? "raw" : "qcow2", found.virtual_bytes,
                         file.st_size, quirks.has_short_geometry };
    return TRUE;
}
