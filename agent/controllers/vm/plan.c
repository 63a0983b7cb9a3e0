#include "agent/controllers/vm/plan.h"

#include "agent/controllers/storage/disk.h"
#include "agent/controllers/storage/storage_class.h"
#include "agent/host/indexes.h"

static gboolean is_shared(const Runtime *runtime, const Volume *device)
{
    return runtime->store && !volume_is_image(device) &&
           storage_class_is_shared(storage_class_of(runtime->store, device));
}

void machine_plan_add_device(MachinePlan *plan, const Runtime *runtime, const Volume *device,
                             unsigned index, unsigned boot_order)
{
    g_auto(Disk) file = volume_file(runtime->config, device);
    PlanDisk disk = {
        .uid = object_uid(device),
        .path = file.path,
        .format = file.format,
        .base_path = file.base_path,
        .base_format = file.base_format,
        .read_only = volume_is_image(device),
        .is_cdrom = device->status.cdrom,
        .preallocated = file.preallocated,
        .is_shared = is_shared(runtime, device),
        .limits = disk_read_limits(device),
        .index = index,
        .boot_order = boot_order,
    };
    plan_add_disk(plan, &disk);
}

MachinePlan *machine_plan(const Runtime *runtime, gboolean kvm, const Vm *vm,
                          const Settings *settings, const GPtrArray *devices)
{
    const Config *config = runtime->config;
    g_autofree char *dir = config_machine_dir(config, object_uid(vm));
    PlanHost host = {
        .kvm = kvm,
        .dir = dir,
        .shared_cpus = config->host.shared_cpus,
        .address_bits = cpu_address_bits(kvm),
    };
    MachinePlan *plan = plan_new(vm, settings, &host);
    plan_add_nic(plan, &(PlanNic){ PLAN_MAIN_NIC_ID, vm->status.mac_address, config->bridge,
                                   config->network_name });

    const BlockDeviceRefList *references = &settings->block_device_refs;
    for (guint i = 0; devices && i < devices->len; i++)
        machine_plan_add_device(plan, runtime, devices->pdata[i], i,
                                i < references->len ? (unsigned)references->items[i].boot_order
                                                    : 0);
    return plan;
}

void machine_plan_dedicate_cpus(MachinePlan *plan, const HostState *host, Run *run)
{
    cpu_set_t free_cpus = host->runtime->config->host.dedicated_cpus, cpus;
    g_autoptr(GPtrArray) machines = list_indexed(host->runtime, DEDICATED_CPUS_INDEX);
    for (guint i = 0; i < machines->len; i++) {
        const Vm *other = machines->pdata[i];
        cpu_list_parse(other->status.run.dedicated_cpus, &cpus);
        if (!g_str_equal(object_uid(other), plan->uuid) &&
            g_strcmp0(other->status.run.host_boot_id, host->boot_id) == 0)
            cpu_list_remove(&free_cpus, &cpus);
    }
    plan_dedicate_cpus(plan, free_cpus);

    CPU_ZERO(&cpus);
    for (guint i = 0; i < plan->dedicated_cpus->len; i++)
        CPU_SET(g_array_index(plan->dedicated_cpus, int, i), &cpus);
    text_take(&run->dedicated_cpus, cpu_list_format(&cpus));
}
