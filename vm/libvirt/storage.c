#include "vm/libvirt/storage.h"

#include "vm/libvirt/ownership.h"
#include "vm/xml/disk.h"

static gboolean detach(const DomainHandle *handle, const char *xml, GError **error)
{
    return virDomainDetachDeviceFlags(handle->domain, xml, VIR_DOMAIN_AFFECT_LIVE) == 0 ||
           fail_libvirt(error, "remove a disk");
}

static gboolean set_attached(virConnect *connection, const MachinePlan *plan, gboolean attached,
                             GError **error)
{
    g_auto(DomainHandle) handle = { 0 };
    if (!handle_lookup_running(connection, plan->uuid, &handle, error))
        return FALSE;
    g_auto(GStrv) serials = handle_disk_serials(&handle);
    for (guint i = 0; i < plan->disks->len; i++) {
        const PlanDisk *disk = &g_array_index(plan->disks, PlanDisk, i);
        g_autofree char *serial = plan_disk_serial(disk->uid);
        g_autofree char *xml = disk_xml_render(disk);
        if (g_strv_contains((const char *const *)serials, serial) != attached &&
            !(attached ? ownership_chown_disk(connection, disk, error) &&
                             handle_attach_device(&handle, xml, "add a disk", error)
                       : detach(&handle, xml, error)))
            return FALSE;
    }
    return TRUE;
}

gboolean domain_plug_disks(virConnect *connection, const MachinePlan *plan, GError **error)
{
    return set_attached(connection, plan, TRUE, error);
}

gboolean domain_unplug_disks(virConnect *connection, const MachinePlan *plan, GError **error)
{
    return set_attached(connection, plan, FALSE, error);
}

gboolean domain_grow_disk(virConnect *connection, const char *uuid, const char *path,
                          gint64 size_bytes, GError **error)
{
    g_auto(DomainHandle) handle = { 0 };
    virDomainBlockInfo disk;
    if (!handle_lookup_running(connection, uuid, &handle, error))
        return FALSE;
    /* QEMU would silently truncate the disk if the new size were smaller. */
    return (virDomainGetBlockInfo(handle.domain, path, &disk, 0) == 0 &&
            (disk.capacity >= (guint64)size_bytes ||
             virDomainBlockResize(handle.domain, path, (guint64)size_bytes,
                                  VIR_DOMAIN_BLOCK_RESIZE_BYTES) == 0)) ||
           fail_libvirt(error, "grow the disk");
}

gboolean domain_limit_disk(virConnect *connection, const char *uuid, const char *path,
                           DiskLimits limits, GError **error)
{
    virTypedParameter values[] = {
        { VIR_DOMAIN_BLOCK_IOTUNE_TOTAL_IOPS_SEC, VIR_TYPED_PARAM_ULLONG,
          .value.ul = (guint64)limits.iops },
        { VIR_DOMAIN_BLOCK_IOTUNE_TOTAL_BYTES_SEC, VIR_TYPED_PARAM_ULLONG,
          .value.ul = (guint64)limits.bytes_per_s },
    };
    g_auto(DomainHandle) handle = { 0 };
    return handle_lookup_running(connection, uuid, &handle, error) &&
           (virDomainSetBlockIoTune(handle.domain, path, values, G_N_ELEMENTS(values),
                                    VIR_DOMAIN_AFFECT_LIVE) == 0 ||
            fail_libvirt(error, "set the disk's limits"));
}
