#include "vm/plan.h"

#include "api/object.h"
#include "api/quantity.h"
#include "base/text.h"

enum {
    /* 248 whole cores still fit below the limit of cgroup v2. */
    SHARES_PER_CORE = 40,
    LEAST_SHARES = 2,
    MOST_SHARES = 10000,
};

static const char *const bootloader_names[] = { "BIOS", "EFI", "EFIWithSecureBoot", NULL };

static const char *keep(MachinePlan *plan, const char *text)
{
    return text ? g_string_chunk_insert(plan->strings, text) : NULL;
}

static const char *keep_gpu_classes(MachinePlan *plan, const json_t *vm)
{
    g_autoptr(GPtrArray) names = object_gpu_class_names(json_at(vm, "spec.gpus"));
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < names->len; i++)
        g_string_append_printf(text, " %s", (char *)names->pdata[i]);
    return keep(plan, text->str);
}

gint64 plan_memory_kib(const json_t *vm)
{
    return quantity_round_up(quantity_bytes(json_text_at(vm, "spec.memory.size")), KIB) / KIB;
}

unsigned plan_cpu_shares(unsigned guaranteed_millicpu)
{
    return CLAMP((guaranteed_millicpu * SHARES_PER_CORE + 999) / 1000, LEAST_SHARES, MOST_SHARES);
}

MachinePlan *plan_new(const json_t *vm, const json_t *vm_class, const PlanHost *host)
{
    MachinePlan *plan = g_new0(MachinePlan, 1);
    plan->strings = g_string_chunk_new(1024);
    plan->disks = g_array_new(FALSE, FALSE, sizeof(PlanDisk));

    g_autofree char *name = g_strconcat(object_namespace(vm), "_", object_name(vm), NULL);
    const char *machine_type = json_text_at(vm, "status.machineType");
    plan->name = keep(plan, name);
    plan->uuid = keep(plan, object_uid(vm));
    plan->machine_type = keep(plan, machine_type ? machine_type : "q35");
    plan->mac = keep(plan, json_text_at(vm, "status.macAddress"));
    plan->host = (PlanHost){ host->kvm, keep(plan, host->folder), keep(plan, host->bridge),
                             keep(plan, host->network) };

    plan->cores = (unsigned)json_integer_at(vm, "spec.cpu.cores");
    plan->topology = cpu_topology(plan->cores);
    plan->cpu_shares = plan_cpu_shares(
        cpu_guaranteed_millicpu(plan->cores, json_text_at(vm, "spec.cpu.coreFraction")));
    plan->cpu_passthrough = json_text_is(vm_class, "spec.cpu.type", "HostPassthrough");
    plan->memory_kib = plan_memory_kib(vm);
    plan->gpu_classes = keep_gpu_classes(plan, vm);

    const char *bootloader = json_text_at(vm, "spec.bootloader");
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
    g_clear_pointer(&plan->wiring, wiring_free);
    g_string_chunk_free(plan->strings);
    g_free(plan);
}

void plan_add_disk(MachinePlan *plan, const PlanDisk *disk)
{
    PlanDisk kept = *disk;
    kept.uid = keep(plan, disk->uid);
    kept.path = keep(plan, disk->path);
    kept.format = keep(plan, disk->format);
    kept.base_path = keep(plan, disk->base_path);
    kept.base_format = keep(plan, disk->base_format);
    g_array_append_val(plan->disks, kept);
}

void plan_set_wiring(MachinePlan *plan, Wiring *wiring)
{
    plan->wiring = wiring;
    if (wiring)
        plan->topology = cpu_topology_across(plan->cores, wiring->cells->len);
}

char *plan_hash(const MachinePlan *plan)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%u %u %d %" G_GINT64_FORMAT " %s", plan->cores, plan->cpu_shares,
                    plan->cpu_passthrough, plan->memory_kib, bootloader_names[plan->bootloader]);
    for (guint i = 0; i < plan->disks->len; i++) {
        const PlanDisk *disk = &g_array_index(plan->disks, PlanDisk, i);
        g_string_append_printf(text, " %s:%u", disk->uid, disk->boot_order);
    }
    g_string_append(text, plan->gpu_classes);
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, text->str, -1);
}

char *plan_disk_serial(const char *uid)
{
    return g_compute_checksum_for_string(G_CHECKSUM_MD5, uid, -1);
}

char *plan_seed_path(const char *folder)
{
    return g_build_filename(folder, "seed.iso", NULL);
}

char *plan_serial_log_path(const char *folder)
{
    return g_build_filename(folder, "serial.log", NULL);
}

char *plan_nvram_path(const char *folder, Bootloader bootloader)
{
    if (bootloader == BOOTLOADER_BIOS)
        return NULL;
    return g_build_filename(folder, bootloader == BOOTLOADER_EFI ? "nvram.fd" : "nvram-secure.fd",
                            NULL);
}
