#include "vm/migration/disk_throttle.h"

enum {
    /* QEMU's mirror sends this much again for a write of any smaller size. */
    MIRROR_GRANULARITY_BYTES = 64 * 1024,
};

/* QEMU takes a limit either for writes, or for reads and writes together. 0 means no limit. */
typedef struct {
    json_int_t total, write;
} Limit;

static Limit lowered_limit(const DomainHandle *handle, const char *serial, const char *total_path,
                           gint64 max)
{
    g_autofree char *total = handle_query_disk(handle, serial, total_path);
    return total ? (Limit){ .total = MIN(g_ascii_strtoll(total, NULL, 10), max) }
                 : (Limit){ .write = max };
}

static gboolean throttle_disk(const DomainHandle *handle, const char *serial, gint64 bytes_per_s)
{
    Limit bytes = lowered_limit(handle, serial, "iotune/total_bytes_sec", bytes_per_s);
    Limit iops = lowered_limit(handle, serial, "iotune/total_iops_sec",
                               bytes_per_s / MIRROR_GRANULARITY_BYTES);
    g_autofree char *alias = handle_query_disk(handle, serial, "alias/@name");
    json_t *arguments = json_pack("{s:s?, s:I, s:i, s:I, s:I, s:i, s:I}", "id", alias, "bps",
                                  bytes.total, "bps_rd", 0, "bps_wr", bytes.write, "iops",
                                  iops.total, "iops_rd", 0, "iops_wr", iops.write);
    return handle_monitor_command(handle, "block_set_io_throttle", arguments);
}

gboolean disk_throttle_set(const DomainHandle *handle, GStrv serials, gint64 write_bytes_per_s)
{
    gboolean done = TRUE;
    for (char **serial = serials; *serial; serial++)
        done &= throttle_disk(handle, *serial, write_bytes_per_s);
    return done;
}

gboolean disk_throttle_clear(const DomainHandle *handle, GError **error)
{
    /* dvpnode never sets this value. libvirt takes all the others from the XML. */
    virTypedParameter unused = { VIR_DOMAIN_BLOCK_IOTUNE_SIZE_IOPS_SEC, VIR_TYPED_PARAM_ULLONG };
    g_auto(GStrv) targets =
        xml_query_all(handle->xml, "/domain/devices/disk[not(readonly)][serial]/target/@dev");
    for (char **target = targets; *target; target++)
        if (virDomainSetBlockIoTune(handle->domain, *target, &unused, 1, VIR_DOMAIN_AFFECT_LIVE) !=
            0)
            return fail_libvirt(error, "restore a disk's limits");
    return TRUE;
}
