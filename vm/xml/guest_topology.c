#include "vm/xml/guest_topology.h"

#include "api/quantity.h"
#include "vm/xml/pci.h"

#define QEMU_NAMESPACE "http://libvirt.org/schemas/domain/qemu/1.0"
#define XML_HEX(digits, value) format_hex((char[24]){ 0 }, digits, value)

static const char *format_hex(char buffer[static 24], int digits, unsigned value)
{
    g_snprintf(buffer, 24, "0x%0*x", digits, value);
    return buffer;
}

/* Returns the shared CPUs of the cell's host node, or NULL if the vCPUs are not pinned to them. */
static char *shared_cpus_of(const GuestCell *cell, const MachinePlan *plan)
{
    cpu_set_t cpus, shared;
    cpu_list_parse(cell->host_cpus, &cpus);
    cpu_list_parse(plan->host.shared_cpus, &shared);
    if (plan->host.shared_cpus)
        CPU_AND(&cpus, &cpus, &shared);
    return CPU_COUNT(&cpus) && !plan->dedicated_cpus->len ? cpu_list_format(&cpus) : NULL;
}

static void add_cell(xmlNode *domain, const MachinePlan *plan, unsigned id)
{
    const GuestCell *cell = &g_array_index(plan->guest_topology->cells, GuestCell, id);
    g_autofree char *host_cpus = shared_cpus_of(cell, plan);
    g_autofree char *vcpus =
        g_strdup_printf("%u-%u", cell->first_vcpu, cell->first_vcpu + cell->vcpus - 1);
    xml_add(xml_child(xml_child(domain, "cpu"), "numa"), "cell", "id", XML_NUMBER(id), "cpus",
            cell->vcpus > 1 ? vcpus : XML_NUMBER(cell->first_vcpu), "memory",
            XML_NUMBER(cell->memory_kib), "unit", "KiB", NULL);
    for (unsigned i = 0; host_cpus && i < cell->vcpus; i++)
        xml_add(xml_child(domain, "cputune"), "vcpupin", "vcpu", XML_NUMBER(cell->first_vcpu + i),
                "cpuset", host_cpus, NULL);
    if (cell->binding != BINDING_NONE)
        xml_add(xml_child(domain, "numatune"), "memnode", "cellid", XML_NUMBER(id), "mode",
                memory_binding_name(cell->binding), "nodeset", XML_NUMBER(cell->host_node), NULL);
}

static void add_pci_address(xmlNode *device, GuestPciSlot place, unsigned first_index)
{
    unsigned bus = place.bus == GUEST_ROOT_BUS ? 0 : first_index + (unsigned)place.bus;
    pci_xml_add_address_at(device, bus, place.slot, place.function, place.multifunction);
}

static void add_bus(xmlNode *devices, const GuestBus *bus, unsigned index, unsigned first_index)
{
    static const char *const models[] = {
        [GUEST_BUS_EXPANDER] = "pcie-expander-bus",
        [GUEST_BUS_ROOT_PORT] = "pcie-root-port",
        [GUEST_BUS_UPSTREAM_PORT] = "pcie-switch-upstream-port",
        [GUEST_BUS_DOWNSTREAM_PORT] = "pcie-switch-downstream-port",
    };
    xmlNode *controller =
        xml_add(devices, "controller", "type", "pci", "index", XML_NUMBER(first_index + index),
                "model", models[bus->kind], NULL);
    if (bus->kind == GUEST_BUS_EXPANDER)
        xml_add_text(xml_add(controller, "target", "busNr", XML_NUMBER(bus->number), NULL), "node",
                     XML_NUMBER(bus->cell), NULL);
    add_pci_address(controller, bus->guest_address, first_index);
}

/* The device is unmanaged, because an unbind that hangs in libvirtd would hang the daemon. */
static void add_device(xmlNode *devices, const GuestHostdev *device, unsigned first_index)
{
    xmlNode *node =
        xml_add(devices, "hostdev", "mode", "subsystem", "type", "pci", "managed", "no", NULL);
    xml_add(node, "driver", "name", "vfio", NULL);
    xml_add(xml_add(node, "source", NULL), "address", "domain", XML_HEX(4, device->host.domain),
            "bus", XML_HEX(2, device->host.bus), "slot", XML_HEX(2, device->host.slot), "function",
            XML_HEX(1, device->host.function), NULL);
    add_pci_address(node, device->guest_address, first_index);
}

static void add_argument(xmlNode *line, const char *option, const char *value)
{
    xml_add(line, "arg", "value", option, NULL);
    xml_add(line, "arg", "value", value, NULL);
}

/* libvirt has no element for the I/O reservation or for the size of OVMF's PCI window. */
static void add_qemu_arguments(xmlNode *domain, const MachinePlan *plan)
{
    if (!plan->guest_topology->without_io && plan->bootloader == BOOTLOADER_BIOS)
        return;
    xmlNode *line = xml_add(domain, "commandline", NULL);
    xml_set_namespace(line, "qemu", QEMU_NAMESPACE);
    if (plan->guest_topology->without_io)
        add_argument(line, "-global", "pcie-root-port.io-reserve=0");
    g_autofree char *window =
        g_strdup_printf("name=opt/ovmf/X-PciMmio64Mb,string=%" G_GUINT64_FORMAT,
                        plan->guest_topology->window_bytes / MIB);
    if (plan->bootloader != BOOTLOADER_BIOS)
        add_argument(line, "-fw_cfg", window);
}

void guest_topology_xml_add(xmlNode *domain, const MachinePlan *plan, unsigned first_index)
{
    const GuestTopology *guest_topology = plan->guest_topology;
    xml_add(xml_child(domain, "cpu"), "maxphysaddr", "mode", "emulate", "bits",
            XML_NUMBER(guest_topology->address_bits), NULL);
    for (guint i = 0; i < guest_topology->cells->len; i++)
        add_cell(domain, plan, i);

    xmlNode *devices = xml_child(domain, "devices");
    xml_add_text(
        xml_add(devices, "controller", "type", "pci", "index", "0", "model", "pcie-root", NULL),
        "pcihole64", XML_NUMBER((gint64)(guest_topology->window_bytes / KIB)), "unit", "KiB", NULL);
    for (guint i = 0; i < guest_topology->buses->len; i++)
        add_bus(devices, &g_array_index(guest_topology->buses, GuestBus, i), i, first_index);
    for (guint i = 0; i < guest_topology->devices->len; i++)
        add_device(devices, &g_array_index(guest_topology->devices, GuestHostdev, i), first_index);
    add_qemu_arguments(domain, plan);
}
