#include "agent/machine_plan.h"

#include "agent/disk.h"

void machine_plan_add_device(MachinePlan *plan, const Config *config, const json_t *device,
                             unsigned index, unsigned boot_order)
{
    json_t *status = json_at(device, "status");
    g_auto(Disk) file = volume_file(config, device, status);
    PlanDisk disk = {
        .uid = object_uid(device),
        .path = file.path,
        .format = file.format,
        .base_path = file.base_path,
        .base_format = file.base_format,
        .read_only = volume_is_image(device),
        .is_cdrom = json_is_true(json_at(status, "cdrom")),
        .preallocated = file.preallocated,
        .limits = disk_read_limits(status),
        .index = index,
        .boot_order = boot_order,
    };
    plan_add_disk(plan, &disk);
}

MachinePlan *machine_plan(const Config *config, gboolean kvm, const json_t *vm,
                          const json_t *settings, const json_t *devices)
{
    g_autofree char *folder = config_machine_folder(config, object_uid(vm));
    PlanHost host = {
        .kvm = kvm,
        .folder = folder,
        .bridge = config->bridge,
        .network = config->network_name,
        .shared_cpus = config->host.shared_cpus,
        .address_bits = cpu_address_bits(kvm),
    };
    MachinePlan *plan = plan_new(vm, settings, &host);

    size_t i;
    json_t *references = json_at(settings, "blockDeviceRefs"), *device;
    json_array_foreach (devices, i, device)
        machine_plan_add_device(
            plan, config, device, (unsigned)i,
            (unsigned)json_integer_at(json_array_get(references, i), "bootOrder"));
    return plan;
}
