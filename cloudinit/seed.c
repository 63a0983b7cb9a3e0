#include "cloudinit/seed.h"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>

#include "base/error.h"
#include "base/file.h"
#include "base/json.h"

typedef struct archive Archive;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Archive, archive_write_free)

static gboolean add_file(Archive *iso, const char *name, const void *bytes, gsize length)
{
    struct archive_entry *entry = archive_entry_new();
    archive_entry_set_pathname(entry, name);
    archive_entry_set_mode(entry, AE_IFREG | 0400);
    archive_entry_set_size(entry, (la_int64_t)length);
    gboolean added = archive_write_header(iso, entry) == ARCHIVE_OK &&
                     (length == 0 || archive_write_data(iso, bytes, length) == (la_ssize_t)length);
    archive_entry_free(entry);
    return added;
}

/* JSON is YAML with every string quoted, so a MAC is never read as a base-60 number. */
static gboolean add_json(Archive *iso, const char *name, const json_t *value)
{
    g_autofree char *text = json_dumps(value, JSON_INDENT(2));
    return add_file(iso, name, text, strlen(text));
}

static gboolean add_files(Archive *iso, const Seed *seed)
{
    g_autoptr(json_t) metadata = json_pack("{s:s, s:s}", "instance-id", seed->instance_id,
                                           "local-hostname", seed->host_name);
    /* Guests from one image may share a machine-id, and therefore a DHCP client ID. */
    g_autoptr(json_t) network =
        json_pack("{s:i, s:{s:{s:{s:s}, s:b, s:s}}}", "version", 2, "ethernets", "primary", "match",
                  "macaddress", seed->mac, "dhcp4", TRUE, "dhcp-identifier", "mac");
    gsize length = 0;
    const void *userdata = seed->userdata ? g_bytes_get_data(seed->userdata, &length) : NULL;
    return add_json(iso, "meta-data", metadata) && add_json(iso, "network-config", network) &&
           add_file(iso, "user-data", userdata, length);
}

gboolean seed_write(const Seed *seed, const char *path, GError **error)
{
    g_autofree char *partial = file_partial_path(path);
    g_auto(Descriptor) fd = open(partial, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd < 0)
        return fail_errno(error, "cannot create %s", partial);

    g_autoptr(Archive) iso = archive_write_new();
    if (archive_write_set_format_iso9660(iso) != ARCHIVE_OK ||
        archive_write_set_options(iso, "volume-id=cidata,joliet,rockridge,!pad") != ARCHIVE_OK ||
        archive_write_open_fd(iso, fd) != ARCHIVE_OK || !add_files(iso, seed) ||
        archive_write_close(iso) != ARCHIVE_OK)
        return fail(error, ERROR_FAILED, "cannot write %s: %s", partial,
                    g_strerror(archive_errno(iso)));
    return file_publish(path, error);
}
