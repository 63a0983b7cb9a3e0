#include "vm/xml/domain.h"

#include "vm/xml/guest_topology.h"
#include "vm/xml/size.h"

enum {
    MAX_APIC_ID = 254,
    /* On the root bus, between libvirt's root ports and those of the GPUs. */
    WATCHDOG_SLOT = 7,
};

/* Each device has a fixed root port, because the guest names its NIC after the PCI address. */
typedef enum {
    BUS_NIC = 1,
    BUS_SCSI,
    BUS_SERIAL,
    BUS_RNG,
    BUS_FIRST_PASSTHROUGH,
} Bus;

static const char *yes_no(gboolean value)
{
    return value ? "yes" : "no";
}

/* Checks for APIC IDs above the xAPIC limit. Each socket's IDs are rounded up to a power of two. */
static gboolean needs_x2apic(const MachinePlan *plan)
{
    unsigned stride = 1U << g_bit_storage(plan->topology.cores_per_socket - 1);
    return (plan->topology.sockets - 1) * stride + plan->topology.cores_per_socket - 1 >
           MAX_APIC_ID;
}

static void add_identity(xmlNode *domain, const MachinePlan *plan)
{
    xml_add_text(domain, "name", plan->name, NULL);
    xml_add_text(domain, "uuid", plan->uuid, NULL);
    xmlNode *metadata =
        xml_add(xml_add(domain, "metadata", NULL), "machine", "format", DOMAIN_METADATA_FORMAT,
                "uid", plan->uuid, "plan", plan->settings_digest, NULL);
    xml_set_namespace(metadata, "dvpnode", METADATA_NAMESPACE);
}

static void add_size(xmlNode *domain, const MachinePlan *plan)
{
    size_xml_add(domain, plan);
    /* libvirt's memlock limit covers guest memory once, but behind a virtual IOMMU each host device
     * is charged for it again. <locked/> removes the limit. */
    if (plan->guest_topology && needs_x2apic(plan))
        xml_add(xml_child(domain, "memoryBacking"), "locked", NULL);
}

static void add_os(xmlNode *domain, const MachinePlan *plan)
{
    gboolean efi = plan->bootloader != BOOTLOADER_BIOS;
    const char *secure = yes_no(plan->bootloader == BOOTLOADER_EFI_WITH_SECURE_BOOT);
    xmlNode *os = xml_add(domain, "os", "firmware", efi && !plan->loader ? "efi" : NULL, NULL);
    xml_add_text(os, "type", "hvm", "arch", "x86_64", "machine", plan->machine_type, NULL);
    if (!efi)
        return;

    if (plan->loader) {
        xml_add_text(os, "loader", plan->loader, "readonly", "yes", "secure", secure, "type",
                     "pflash", NULL);
    } else {
        /* Without an explicit "no", libvirt picks the Secure Boot firmware. That firmware enforces
         * nothing without enrolled keys. */
        xmlNode *firmware = xml_add(os, "firmware", NULL);
        xml_add(firmware, "feature", "enabled", secure, "name", "enrolled-keys", NULL);
        xml_add(firmware, "feature", "enabled", secure, "name", "secure-boot", NULL);
    }
    g_autofree char *nvram = plan_nvram_path(plan->host.dir, plan->bootloader);
    xml_add_text(os, "nvram", nvram, "template", plan->nvram_template, NULL);
}

static void add_platform(xmlNode *domain, const MachinePlan *plan)
{
    xmlNode *features = xml_add(domain, "features", NULL);
    xml_add(features, "acpi", NULL);
    xml_add(features, "apic", NULL);
    if (plan->bootloader == BOOTLOADER_EFI_WITH_SECURE_BOOT)
        xml_add(features, "smm", "state", "on", NULL);
    if (needs_x2apic(plan))
        xml_add(features, "ioapic", "driver", "qemu", NULL);

    /* Lets libvirt distinguish a guest panic from a crash of QEMU. */
    xml_add_text(domain, "on_crash", "preserve", NULL);

    xmlNode *clock = xml_add(domain, "clock", "offset", "utc", NULL);
    xml_add(clock, "timer", "name", "rtc", "tickpolicy", "catchup", NULL);
    xml_add(clock, "timer", "name", "pit", "tickpolicy", "delay", NULL);
    xml_add(clock, "timer", "name", "hpet", "present", "no", NULL);

    xmlNode *sleep_states = xml_add(domain, "pm", NULL);
    xml_add(sleep_states, "suspend-to-mem", "enabled", "no", NULL);
    xml_add(sleep_states, "suspend-to-disk", "enabled", "no", NULL);
}

static void add_pci_address(xmlNode *device, Bus bus)
{
    xml_add(device, "address", "type", "pci", "domain", "0", "bus", XML_NUMBER(bus), "slot", "0",
            "function", "0", NULL);
}

static void add_scsi_address(xmlNode *disk, unsigned target, unsigned lun)
{
    xml_add(disk, "address", "type", "drive", "controller", "0", "bus", "0", "target",
            XML_NUMBER(target), "unit", XML_NUMBER(lun), NULL);
}

char *domain_xml_disk_target(unsigned index)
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
    g_autofree char *target = domain_xml_disk_target(disk->index);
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

char *domain_xml_disk(const PlanDisk *disk)
{
    g_autoptr(xmlDoc) document = xml_new("disk", "type", "file", "device", device_of(disk), NULL);
    fill_disk(xmlDocGetRootElement(document), disk, 0);
    return xml_print(document);
}

char *domain_xml_memory_module(gint64 size_kib)
{
    g_autoptr(xmlDoc) document = xml_new("memory", "model", "dimm", NULL);
    xmlNode *target = xml_add(xmlDocGetRootElement(document), "target", NULL);
    xml_add_text(target, "size", XML_NUMBER(size_kib), "unit", "KiB", NULL);
    xml_add_text(target, "node", "0", NULL);
    return xml_print(document);
}

static void add_storage(xmlNode *devices, const MachinePlan *plan)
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

    add_pci_address(
        xml_add(devices, "controller", "type", "scsi", "index", "0", "model", "virtio-scsi", NULL),
        BUS_SCSI);
}

static void add_nic(xmlNode *devices, const MachinePlan *plan)
{
    const char *type = plan->host.bridge ? "bridge" : "network";
    xmlNode *nic = xml_add(devices, "interface", "type", type, NULL);
    if (plan->mac)
        xml_add(nic, "mac", "address", plan->mac, NULL);
    xml_add(nic, "source", type, plan->host.bridge ? plan->host.bridge : plan->host.network, NULL);
    xml_add(nic, "model", "type", "virtio", NULL);
    xml_add(nic, "rom", "enabled", "no", NULL);
    add_pci_address(nic, BUS_NIC);
}

static void add_consoles(xmlNode *devices, const MachinePlan *plan)
{
    g_autofree char *log = plan_serial_log_path(plan->host.dir);
    xml_add(xml_add(devices, "serial", "type", "pty", NULL), "log", "file", log, "append", "on",
            NULL);
    add_pci_address(xml_add(devices, "controller", "type", "virtio-serial", "index", "0", NULL),
                    BUS_SERIAL);
    xml_add(xml_add(devices, "channel", "type", "unix", NULL), "target", "type", "virtio", "name",
            GUEST_AGENT_CHANNEL, NULL);
    /* The GRUB of some images resets the VM if there is no display. */
    xml_add(xml_add(devices, "video", NULL), "model", "type", "vga", NULL);
}

static void add_devices(xmlNode *domain, const MachinePlan *plan)
{
    xmlNode *devices = xml_add(domain, "devices", NULL);
    add_storage(devices, plan);
    add_nic(devices, plan);
    add_consoles(devices, plan);

    xmlNode *rng = xml_add(devices, "rng", "model", "virtio", NULL);
    xml_add_text(rng, "backend", "/dev/urandom", "model", "random", NULL);
    add_pci_address(rng, BUS_RNG);

    xml_add(devices, "controller", "type", "usb", "model", "none", NULL);
    xml_add(devices, "memballoon", "model", "none", NULL);
    xml_add(devices, "panic", "model", "isa", NULL);
    xml_add(xml_add(devices, "watchdog", "model", "i6300esb", "action", "reset", NULL), "address",
            "type", "pci", "domain", "0", "bus", "0", "slot", XML_NUMBER(WATCHDOG_SLOT), "function",
            "0", NULL);
    if (needs_x2apic(plan))
        xml_add(xml_add(devices, "iommu", "model", "intel", NULL), "driver", "intremap", "on",
                "eim", "on", "caching_mode", plan->guest_topology ? "on" : NULL, NULL);
}

char *domain_xml_render(const MachinePlan *plan)
{
    g_autoptr(xmlDoc) document = xml_new("domain", "type", plan->host.kvm ? "kvm" : "qemu", NULL);
    xmlNode *domain = xmlDocGetRootElement(document);
    add_identity(domain, plan);
    add_size(domain, plan);
    add_os(domain, plan);
    add_platform(domain, plan);
    add_devices(domain, plan);
    if (plan->guest_topology)
        guest_topology_xml_add(domain, plan, BUS_FIRST_PASSTHROUGH);
    return xml_print(document);
}
