#include "vm/xml/domain.h"

#include "vm/xml/disk.h"
#include "vm/xml/guest_topology.h"
#include "vm/xml/nic.h"
#include "vm/xml/pci.h"
#include "vm/xml/size.h"

enum {
    MAX_APIC_ID = 254,
    /* On the root bus, between libvirt's root ports and those of the GPUs. */
    WATCHDOG_SLOT = 7,
};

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

char *domain_xml_memory_module(gint64 size_kib)
{
    g_autoptr(xmlDoc) document = xml_new("memory", "model", "dimm", NULL);
    xmlNode *target = xml_add(xmlDocGetRootElement(document), "target", NULL);
    xml_add_text(target, "size", XML_NUMBER(size_kib), "unit", "KiB", NULL);
    xml_add_text(target, "node", "0", NULL);
    return xml_print(document);
}

static void add_consoles(xmlNode *devices, const MachinePlan *plan)
{
    g_autofree char *log = plan_serial_log_path(plan->host.dir);
    xml_add(xml_add(devices, "serial", "type", "pty", NULL), "log", "file", log, "append", "on",
            NULL);
    pci_xml_add_address(xml_add(devices, "controller", "type", "virtio-serial", "index", "0", NULL),
                        plan, PCI_DEVICE_SERIAL);
    xml_add(xml_add(devices, "channel", "type", "unix", NULL), "target", "type", "virtio", "name",
            GUEST_AGENT_CHANNEL, NULL);
    /* The GRUB of some images resets the VM if there is no display. */
    xml_add(xml_add(devices, "video", NULL), "model", "type", "vga", NULL);
}

static void add_devices(xmlNode *domain, const MachinePlan *plan)
{
    xmlNode *devices = xml_add(domain, "devices", NULL);
    disk_xml_add_all(devices, plan);
    nic_xml_add_all(devices, plan);
    add_consoles(devices, plan);

    xmlNode *rng = xml_add(devices, "rng", "model", "virtio", NULL);
    xml_add_text(rng, "backend", "/dev/urandom", "model", "random", NULL);
    pci_xml_add_address(rng, plan, PCI_DEVICE_RNG);

    xml_add(devices, "controller", "type", "usb", "model", "none", NULL);
    xml_add(devices, "memballoon", "model", "none", NULL);
    xml_add(devices, "panic", "model", "isa", NULL);
    pci_xml_add_address_at(
        xml_add(devices, "watchdog", "model", "i6300esb", "action", "reset", NULL), 0,
        WATCHDOG_SLOT, 0, FALSE);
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
        guest_topology_xml_add(domain, plan, PCI_STANDARD_SLOTS + 1);
    pci_xml_add_root_ports(xml_child(domain, "devices"), plan);
    return xml_print(document);
}
