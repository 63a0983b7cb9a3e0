#include "agent/controllers/vm/plan.h"

#include "agent/controllers/storage/disk.h"
#include "agent/controllers/storage/storage_class.h"

static gboolean is_shared(const Agent *agent, const json_t *device)
{
    return agent->store && !volume_is_image(device) &&
           storage_class_is_shared(storage_class_of(agent->store, json_at(device, "status")));
}

void machine_plan_add_device(MachinePlan *plan, const Agent *agent, const json_t *device,
                             unsigned index, unsigned boot_order)
{
    json_t *status = json_at(device, "status");
    g_auto(Disk) file = volume_file(agent->config, device, status);
    PlanDisk disk = {
        .uid = object_uid(device),
        .path = file.path,
        .format = file.format,
        .base_path = file.base_path,
        .base_format = file.base_format,
        .read_only = volume_is_image(device),
        .is_cdrom = json_is_true(json_at(status, "cdrom")),
        .preallocated = file.preallocated,
        .is_shared = is_shared(agent, device),
        .limits = disk_read_limits(status),
        .index = index,
        .boot_order = boot_order,
    };
    plan_add_disk(plan, &disk);
}

MachinePlan *machine_plan(const Agent *agent, gboolean kvm, const json_t *vm,
                          const json_t *settings, const json_t *devices)
{
    const Config *config = agent->config;
    g_autofree char *dir = config_machine_dir(config, object_uid(vm));
    PlanHost host = {
        .kvm = kvm,
        .dir = dir,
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
            plan, agent, device, (unsigned)i,
            (unsigned)json_integer_at(json_array_get(references, i), "bootOrder"));
    return plan;
}

void machine_plan_dedicate_cpus(MachinePlan *plan, const Agent *agent, json_t *status)
{
    cpu_set_t free_cpus = agent->config->host.dedicated_cpus, cpus;
    g_autoptr(GPtrArray) machines =
        store_list_having(agent->store, KIND_VM, (const char *[]){ "dedicatedCPUs", NULL });
    for (guint i = 0; i < machines->len; i++) {
        json_t *run = json_at(machines->pdata[i], "status.run");
        cpu_list_parse(json_text_at(run, "dedicatedCPUs"), &cpus);
        if (!g_str_equal(object_uid(machines->pdata[i]), plan->uuid) &&
            json_text_is(run, "hostBootID", agent->boot_id))
            cpu_list_remove(&free_cpus, &cpus);
    }
    plan_dedicate_cpus(plan, free_cpus);

    CPU_ZERO(&cpus);
    for (guint i = 0; i < plan->dedicated_cpus->len; i++)
        CPU_SET(g_array_index(plan->dedicated_cpus, int, i), &cpus);
    g_autofree char *list = cpu_list_format(&cpus);
    json_put_text(status, "run.dedicatedCPUs", list);
}
