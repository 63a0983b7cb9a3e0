/* render-nics DIR GPUS ID... reads a VirtualMachine, and prints as JSON the domain XML and the PCI
 * slots that it gets with these NICs and that many GPUs. The API offers only one NIC. */
#include "gpu/topology.h"
#include "tests/unit/gpu/synthetic_host.h"
#include "vm/xml/domain.h"

/* GPUs without a NUMA node share the root bus with the other devices. */
static void add_gpus(MachinePlan *plan, guint64 count)
{
    g_autoptr(GPtrArray) cards = synthetic_functions();
    for (unsigned i = 0; i < count; i++) {
        PciFunction *card = synthetic_gpu(cards, (GpuPosition){ .root = i });
        card->numa_node = PCI_UNKNOWN;
        card->bars[2] = (PciBar){ 0 };
    }
    g_autoptr(GpuHost) host = gpu_host_new();
    g_autoptr(GpuBlocker) blocker = NULL;
    GpuGuest guest = { plan->cores, plan->memory_kib, plan->bootloader != BOOTLOADER_BIOS };
    plan_set_guest_topology(plan, count ? gpu_plan_topology(cards, &guest, host, &blocker) : NULL);
    g_assert_null(blocker);
}

int main(int argc, char **argv)
{
    g_autoptr(json_t) json = json_loadf(stdin, 0, NULL);
    g_autoptr(Vm) vm = as_vm(object_from_json(json));
    g_autoptr(Settings) settings = settings_of(vm, NULL, 0);
    g_autoptr(MachinePlan) plan =
        plan_new(vm, settings, &(PlanHost){ .dir = argv[1], .address_bits = 40 });
    add_gpus(plan, g_ascii_strtoull(argv[2], NULL, 10));
    for (int i = 3; i < argc; i++) {
        unsigned id = (unsigned)g_ascii_strtoull(argv[i], NULL, 10);
        g_autofree char *mac = g_strdup_printf("52:54:00:00:00:%02x", id);
        plan_add_nic(plan, &(PlanNic){ id, mac, .network = "none" });
    }
    g_autofree char *xml = domain_xml_render(plan);
    g_autoptr(json_t) result =
        json_pack("{s:s, s:o}", "xml", xml, "pciSlots", typed_to_json(&plan->pci_slots));
    return json_dumpf(result, stdout, 0);
}
