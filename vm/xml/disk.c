#include "vm/xml/disk.h"

#include "vm/xml/pci.h"

static void add_scsi_address(xmlNode *disk, unsigned target, unsigned lun)
{
    xml_add(disk, "address", "type", "drive", "controller", "0", "bus", "0", "target",
            XML_NUMBER(target), "unit", XML_NUMBER(lun), NULL);
}

char *disk_xml_target(unsigned index)
{
    return g_strdup_printf("sd%s%c", index < PLAN_FIRST_ATTACHED_INDEX ? "" : "a",
                           'a' + index % PLAN_FIRST_ATTACHED_INDEX);
}

static const char *device_of(const PlanDisk *disk)
{
    return disk->is_cdrom ? "cdrom" : "disk";
}

static void add_limit(xmlNode *disk, const char *name, gint64 limit)
{
    if (limit)
        xml_add_text(xml_child(disk, "iotune"), name, XML_NUMBER(limit), NULL);
}

static void fill_disk(xmlNode *node, const PlanDisk *disk, unsigned boot_order)
{
    g_autofree char *target = disk_xml_target(disk->index);
    g_autofree char *serial = plan_disk_serial(disk->uid);
    /* cache="none" bypasses the host's page cache and honours the guest's flushes. A discard would
     * release preallocated space. */
    xml_add(node, "driver", "name", "qemu", "type", disk->format, "cache", "none", "discard",
            disk->preallocated ? "ignore" : "unmap", NULL);
    xmlNode *source = xml_add(node, "source", "file", disk->path, NULL);
    /* Disables only the chown. Without model="dac", AppArmor would get no rule for the file. */
    if (disk->is_shared)
        xml_add(source, "seclabel", "model", "dac", "relabel", "no", NULL);

    /* The backing chain is terminated explicitly, so that libvirt probes no file. */
    xmlNode *base = xml_add(node, "backingStore", "type", disk->base_path ? "file" : NULL, NULL);
    if (disk->base_path) {
        xml_add(base, "format", "type", disk->base_format, NULL);
        xml_add(base, "source", "file", disk->base_path, NULL);
        xml_add(base, "backingStore", NULL);
    }
    xml_add(node, "target", "dev", target, "bus", "scsi", NULL);
    add_limit(node, "total_bytes_sec", disk->limits.bytes_per_s);
    add_limit(node, "total_iops_sec", disk->limits.iops);
    if (disk->read_only)
        xml_add(node, "readonly", NULL);
    xml_add_text(node, "serial", serial, NULL);
    if (boot_order)
        xml_add(node, "boot", "order", XML_NUMBER(boot_order), NULL);
    add_scsi_address(node, 0, disk->index);
}

char *disk_xml_render(const PlanDisk *disk)
{
    g_autoptr(xmlDoc) document = xml_new("disk", "type", "file", "device", device_of(disk), NULL);
    fill_disk(xmlDocGetRootElement(document), disk, 0);
    return xml_print(document);
}

void disk_xml_add_all(xmlNode *devices, const MachinePlan *plan)
{
    const PlanDisk *disks = (const PlanDisk *)plan->disks->data;
    gboolean ordered = FALSE;
    for (guint i = 0; i < plan->disks->len; i++)
        ordered |= disks[i].boot_order != 0;
    for (guint i = 0; i < plan->disks->len; i++)
        fill_disk(xml_add(devices, "disk", "type", "file", "device", device_of(&disks[i]), NULL),
                  &disks[i],
                  ordered || disks[i].index >= PLAN_FIRST_ATTACHED_INDEX ? disks[i].boot_order
                                                                         : i + 1);

    /* The seed uses SCSI because cloud kernels lack SATA drivers. It has its own target so that the
     * disks' LUNs stay contiguous. */
    g_autofree char *seed_path = plan_seed_path(plan->host.dir);
    xmlNode *seed = xml_add(devices, "disk", "type", "file", "device", "cdrom", NULL);
    xml_add(seed, "driver", "name", "qemu", "type", "raw", NULL);
    xml_add(seed, "source", "file", seed_path, NULL);
    xml_add(seed, "target", "dev", "sdz", "bus", "scsi", NULL);
    xml_add(seed, "readonly", NULL);
    add_scsi_address(seed, 1, 0);

    pci_xml_add_address(
        xml_add(devices, "controller", "type", "scsi", "index", "0", "model", "virtio-scsi", NULL),
        plan, PCI_DEVICE_SCSI);
}
