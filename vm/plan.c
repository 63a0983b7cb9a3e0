#include "vm/plan.h"

#include "api/object.h"
#include "api/quantity.h"
#include "base/text.h"
#include "model/cpu.h"

enum {
    MEMORY_SLOTS = 16,
    MEMORY_GROWTH_FACTOR = 4,
    /* Room to grow costs a Linux guest 64 MiB of bounce buffers. */
    MIN_GROWING_MIB = 256,
    /* What QEMU gives a guest unless it is told otherwise. */
    GUEST_ADDRESS_BITS = 40,
};

static const char *const bootloader_names[] = { "BIOS", "EFI", "EFIWithSecureBoot", NULL };

static const char *keep(MachinePlan *plan, const char *text)
{
    return text ? g_string_chunk_insert(plan->strings, text) : NULL;
}

char *plan_domain_name(const json_t *vm)
{
    return g_strconcat(object_namespace(vm), "_", object_name(vm), NULL);
}

/* Firmware puts its 64-bit PCI window in the upper half of the addresses. Below it lie the hole
 * under 4 GiB, and up to 1 GiB of padding for each slot. */
static gint64 max_memory_kib(const MachinePlan *plan)
{
    unsigned bits = MIN(plan->host.address_bits, GUEST_ADDRESS_BITS);
    gint64 reachable_kib = ((G_GINT64_CONSTANT(1) << bits) / 2 - (4 + MEMORY_SLOTS) * GIB) / KIB;
    return MIN(quantity_round_up(plan->memory_kib, KIB) * MEMORY_GROWTH_FACTOR, reachable_kib);
}

/* What is pinned to the host's CPUs or memory does not grow. */
static void plan_headroom(MachinePlan *plan, const json_t *settings)
{
    gboolean has_gpus = json_at(settings, "gpus") != NULL;
    plan->headroom.takes_disks = TRUE;
    plan->topology = cpu_topology(plan->cores);
    if (!has_gpus && !json_at(settings, "dedicatedCores") && plan->cores <= CPU_MAX_CORES_IN_DVP) {
        plan->topology = cpu_topology_with_hotplug(plan->cores);
        plan->headroom.cores = plan->topology.sockets * plan->topology.cores_per_socket;
    }
    if (!has_gpus && !plan->hugepage_kib && plan->memory_kib >= MIN_GROWING_MIB * KIB &&
        max_memory_kib(plan) > quantity_round_up(plan->memory_kib, KIB)) {
        plan->headroom.memory_kib = max_memory_kib(plan);
        plan->headroom.memory_slots = MEMORY_SLOTS;
    }
}

static void plan_cpu_model(MachinePlan *plan, const json_t *model)
{
    json_t *features = json_at(model, "features"), *feature;
    plan->cpu_passthrough = json_text_is(model, "type", "HostPassthrough");
    plan->cpu_model = features ? CPU_BASE_MODEL : keep(plan, json_text_at(model, "model"));
    size_t i;
    json_array_foreach (features, i, feature) {
        char *name = g_string_chunk_insert_const(plan->strings, json_string_value(feature));
        if (!g_ptr_array_find(plan->cpu_features, name, NULL))
            g_ptr_array_add(plan->cpu_features, name);
    }
}

MachinePlan *plan_new(const json_t *vm, const json_t *settings, const PlanHost *host)
{
    MachinePlan *plan = g_new0(MachinePlan, 1);
    plan->strings = g_string_chunk_new(1024);
    plan->disks = g_array_new(FALSE, FALSE, sizeof(PlanDisk));
    plan->cpu_features = g_ptr_array_new();
    plan->dedicated_cpus = g_array_new(FALSE, FALSE, sizeof(int));

    g_autofree char *name = plan_domain_name(vm);
    g_autofree char *hash = json_digest(settings);
    const char *machine_type = json_text_at(vm, "status.machineType");
    plan->name = keep(plan, name);
    plan->uuid = keep(plan, object_uid(vm));
    plan->hash = keep(plan, hash);
    plan->machine_type = keep(plan, machine_type ? machine_type : "q35");
    plan->mac = keep(plan, json_text_at(vm, "status.macAddress"));
    plan->status =
        json_pack("{s:o*}", "deviceUIDs", json_deep_copy(json_at(vm, "status.deviceUIDs")));
    plan->host = *host;
    plan->host.dir = keep(plan, host->dir);
    plan->host.bridge = keep(plan, host->bridge);
    plan->host.network = keep(plan, host->network);
    plan->host.shared_cpus = keep(plan, host->shared_cpus);

    plan->cores = settings_cores(settings);
    plan->cpu_shares = cpu_shares(settings_millicpu(settings));
    plan->memory_kib = settings_memory_kib(settings);
    plan->hugepage_kib = quantity_bytes(json_text_at(settings, "hugepages")) / KIB;
    plan_cpu_model(plan, json_at(settings, "cpuModel"));
    plan_headroom(plan, settings);

    const char *bootloader = json_text_at(settings, "bootloader");
    plan->bootloader = text_index(bootloader_names, bootloader);
    if (json_text_is(vm, "status.firmware.bootloader", bootloader)) {
        plan->loader = keep(plan, json_text_at(vm, "status.firmware.loader"));
        plan->nvram_template = keep(plan, json_text_at(vm, "status.firmware.nvramTemplate"));
    }
    return plan;
}

void plan_free(MachinePlan *plan)
{
    g_array_unref(plan->disks);
    g_ptr_array_unref(plan->cpu_features);
    g_array_unref(plan->dedicated_cpus);
    g_clear_pointer(&plan->guest_topology, guest_topology_free);
    json_decref(plan->status);
    g_string_chunk_free(plan->strings);
    g_free(plan);
}

void plan_add_disk(MachinePlan *plan, const PlanDisk *disk)
{
    PlanDisk kept = *disk;
    kept.uid = keep(plan, plan_device_uid(plan->status, disk->uid));
    kept.path = keep(plan, disk->path);
    kept.format = keep(plan, disk->format);
    kept.base_path = keep(plan, disk->base_path);
    kept.base_format = keep(plan, disk->base_format);
    g_array_append_val(plan->disks, kept);
}

void plan_set_guest_topology(MachinePlan *plan, GuestTopology *guest_topology)
{
    plan->guest_topology = guest_topology;
    if (guest_topology)
        plan->topology = cpu_topology_across(plan->cores, guest_topology->cells->len);
}

static cpu_set_t cpus_near(const MachinePlan *plan, unsigned vcpu)
{
    cpu_set_t near = { 0 };
    for (guint i = 0; plan->guest_topology && i < plan->guest_topology->cells->len; i++) {
        const GuestCell *cell = &g_array_index(plan->guest_topology->cells, GuestCell, i);
        if (vcpu >= cell->first_vcpu)
            cpu_list_parse(cell->host_cpus, &near);
    }
    return near;
}

void plan_dedicate_cpus(MachinePlan *plan, cpu_set_t free_cpus)
{
    for (unsigned vcpu = 0; vcpu < plan->cores && CPU_COUNT(&free_cpus); vcpu++) {
        cpu_set_t near = cpus_near(plan, vcpu);
        CPU_AND(&near, &near, &free_cpus);
        const cpu_set_t *choices = CPU_COUNT(&near) ? &near : &free_cpus;

        int cpu = 0;
        while (!CPU_ISSET(cpu, choices))
            cpu++;
        CPU_CLR(cpu, &free_cpus);
        g_array_append_val(plan->dedicated_cpus, cpu);
    }
}

const char *plan_device_uid(const json_t *vm_status, const char *uid)
{
    const char *first = json_string_value(json_object_get(json_at(vm_status, "deviceUIDs"), uid));
    return first ? first : uid;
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
