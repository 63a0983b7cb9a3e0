#include "vm/plan.h"

#include "api/quantity.h"
#include "model/cpu.h"

enum {
    MEMORY_SLOTS = 16,
    MEMORY_GROWTH_FACTOR = 4,
    /* Memory hotplug headroom costs a Linux guest 64 MiB of bounce buffers. */
    MIN_HOTPLUG_MEMORY_MIB = 256,
    /* QEMU's default physical address width. */
    GUEST_ADDRESS_BITS = 40,
};

static const char *copy_string(MachinePlan *plan, const char *text)
{
    return text ? g_string_chunk_insert(plan->strings, text) : NULL;
}

char *plan_domain_name(const Vm *vm)
{
    return g_strconcat(object_namespace(vm), "_", object_name(vm), NULL);
}

/* The firmware puts its 64-bit PCI window in the upper half of the address space. Memory shares the
 * lower half with the hole below 4 GiB and with up to 1 GiB of padding per DIMM slot. */
static gint64 max_memory_kib(const MachinePlan *plan)
{
    unsigned bits = MIN(plan->host.address_bits, GUEST_ADDRESS_BITS);
    gint64 reachable_kib = ((G_GINT64_CONSTANT(1) << bits) / 2 - (4 + MEMORY_SLOTS) * GIB) / KIB;
    return MIN(quantity_round_up(plan->memory_kib, KIB) * MEMORY_GROWTH_FACTOR, reachable_kib);
}

static void set_cpu_topology(MachinePlan *plan, CpuTopology topology)
{
    typed_set(&plan->topology, &topology);
}

/* vCPUs and memory that are pinned on the host get no headroom for hotplug. */
static void plan_headroom(MachinePlan *plan, const Settings *settings)
{
    gboolean has_gpus = settings->gpus.len > 0;
    plan->headroom.disks = TRUE;
    set_cpu_topology(plan, cpu_topology(plan->cores));
    if (!has_gpus && !settings->dedicated_cores && plan->cores <= CPU_MAX_CORES_IN_DVP) {
        set_cpu_topology(plan, cpu_topology_with_hotplug(plan->cores));
        plan->headroom.cores = plan->topology.sockets * plan->topology.cores_per_socket;
    }
    if (!has_gpus && !plan->hugepage_kib && plan->memory_kib >= MIN_HOTPLUG_MEMORY_MIB * KIB &&
        max_memory_kib(plan) > quantity_round_up(plan->memory_kib, KIB)) {
        plan->headroom.memory_kib = max_memory_kib(plan);
        plan->headroom.memory_slots = MEMORY_SLOTS;
    }
}

static void plan_cpu_model(MachinePlan *plan, const CpuModel *model)
{
    plan->cpu_passthrough = model->type == CPU_TYPE_HOST_PASSTHROUGH;
    plan->cpu_model = model->has_features ? CPU_BASE_MODEL : copy_string(plan, model->model);
    list_foreach (feature, &model->features) {
        char *name = g_string_chunk_insert_const(plan->strings, *feature);
        if (!g_ptr_array_find(plan->cpu_features, name, NULL))
            g_ptr_array_add(plan->cpu_features, name);
    }
}

static void allocate_pci_slot(MachinePlan *plan, const char *device)
{
    pci_slots_allocate(&plan->pci_slots, &plan->stored_pci_slots, device);
}

MachinePlan *plan_new(const Vm *vm, const Settings *settings, const PlanHost *host)
{
    MachinePlan *plan = g_new0(MachinePlan, 1);
    plan->strings = g_string_chunk_new(1024);
    plan->disks = g_array_new(FALSE, FALSE, sizeof(PlanDisk));
    plan->nics = g_array_new(FALSE, FALSE, sizeof(PlanNic));
    plan->cpu_features = g_ptr_array_new();
    plan->dedicated_cpus = g_array_new(FALSE, FALSE, sizeof(int));

    g_autofree char *name = plan_domain_name(vm);
    g_autofree char *hash = settings_digest(settings);
    const char *machine_type = vm->status.machine_type;
    plan->name = copy_string(plan, name);
    plan->uuid = copy_string(plan, object_uid(vm));
    plan->settings_digest = copy_string(plan, hash);
    plan->machine_type = copy_string(plan, machine_type ? machine_type : "q35");
    typed_set(&plan->device_uids, &vm->status.device_uids);
    plan->host = *host;
    plan->host.dir = copy_string(plan, host->dir);
    plan->host.shared_cpus = copy_string(plan, host->shared_cpus);

    typed_set(&plan->stored_pci_slots, &vm->status.pci_slots);
    allocate_pci_slot(plan, PCI_DEVICE_SCSI);
    allocate_pci_slot(plan, PCI_DEVICE_SERIAL);
    allocate_pci_slot(plan, PCI_DEVICE_RNG);

    plan->cores = settings_cores(settings);
    plan->cpu_shares = cpu_shares(settings_millicpu(settings));
    plan->memory_kib = settings_memory_kib(settings);
    plan->hugepage_kib = quantity_bytes(settings->hugepages) / KIB;
    plan_cpu_model(plan, &settings->cpu_model);
    plan_headroom(plan, settings);

    const Firmware *firmware = &vm->status.firmware;
    plan->bootloader = settings->bootloader;
    if (firmware->bootloader == plan->bootloader) {
        plan->loader = copy_string(plan, firmware->loader);
        plan->nvram_template = copy_string(plan, firmware->nvram_template);
    }
    return plan;
}

void plan_free(MachinePlan *plan)
{
    g_array_unref(plan->disks);
    g_array_unref(plan->nics);
    g_ptr_array_unref(plan->cpu_features);
    g_array_unref(plan->dedicated_cpus);
    g_clear_pointer(&plan->guest_topology, guest_topology_free);
    typed_clear(&plan->pci_slots);
    typed_clear(&plan->stored_pci_slots);
    typed_clear(&plan->device_uids);
    g_string_chunk_free(plan->strings);
    g_free(plan);
}

static const char *original_uid(const TextMap *device_uids, const char *uid)
{
    const char *original = map_get(device_uids, uid);
    return original ? original : uid;
}

void plan_add_disk(MachinePlan *plan, const PlanDisk *disk)
{
    PlanDisk copy = *disk;
    copy.uid = copy_string(plan, original_uid(&plan->device_uids, disk->uid));
    copy.path = copy_string(plan, disk->path);
    copy.format = copy_string(plan, disk->format);
    copy.base_path = copy_string(plan, disk->base_path);
    copy.base_format = copy_string(plan, disk->base_format);
    g_array_append_val(plan->disks, copy);
}

char *plan_nic_device(const PlanNic *nic)
{
    return g_strdup_printf("nic-%u", nic->id);
}

void plan_add_nic(MachinePlan *plan, const PlanNic *nic)
{
    PlanNic copy = { nic->id, copy_string(plan, nic->mac), copy_string(plan, nic->bridge),
                     copy_string(plan, nic->network) };
    g_autofree char *device = plan_nic_device(nic);
    g_array_append_val(plan->nics, copy);
    allocate_pci_slot(plan, device);
}

void plan_set_guest_topology(MachinePlan *plan, GuestTopology *guest_topology)
{
    plan->guest_topology = guest_topology;
    if (guest_topology)
        set_cpu_topology(plan, cpu_topology_across(plan->cores, guest_topology->cells->len));
}

static cpu_set_t host_cpus_of_cell(const MachinePlan *plan, unsigned vcpu)
{
    cpu_set_t local = { 0 };
    for (guint i = 0; plan->guest_topology && i < plan->guest_topology->cells->len; i++) {
        const GuestCell *cell = &g_array_index(plan->guest_topology->cells, GuestCell, i);
        if (vcpu >= cell->first_vcpu)
            cpu_list_parse(cell->host_cpus, &local);
    }
    return local;
}

void plan_dedicate_cpus(MachinePlan *plan, cpu_set_t free_cpus)
{
    for (unsigned vcpu = 0; vcpu < plan->cores && CPU_COUNT(&free_cpus); vcpu++) {
        cpu_set_t local = host_cpus_of_cell(plan, vcpu);
        CPU_AND(&local, &local, &free_cpus);
        const cpu_set_t *choices = CPU_COUNT(&local) ? &local : &free_cpus;

        int cpu = 0;
        while (!CPU_ISSET(cpu, choices))
            cpu++;
        CPU_CLR(cpu, &free_cpus);
        g_array_append_val(plan->dedicated_cpus, cpu);
    }
}

const char *plan_device_uid(const VmStatus *status, const char *uid)
{
    return original_uid(&status->device_uids, uid);
}

char *plan_disk_serial(const char *uid)
{
    return g_compute_checksum_for_string(G_CHECKSUM_MD5, uid, -1);
}

char *plan_seed_path(const char *dir)
{
    return g_build_filename(dir, "seed.iso", NULL);
}

char *plan_serial_log_path(const char *dir)
{
    return g_build_filename(dir, "serial.log", NULL);
}

char *plan_nvram_path(const char *dir, Bootloader bootloader)
{
    if (bootloader == BOOTLOADER_BIOS)
        return NULL;
    return g_build_filename(dir, bootloader == BOOTLOADER_EFI ? "nvram.fd" : "nvram-secure.fd",
                            NULL);
}
