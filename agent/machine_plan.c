#include "agent/machine_plan.h"

#include "api/object.h"
#include "disks/disk.h"

static void add_device(MachinePlan *plan, const Config *config, const json_t *reference,
                       const json_t *device)
{
    gboolean is_image = object_kind(device)->id != KIND_DISK;
    const char *uid = object_uid(device), *base = json_text_at(device, "status.base.uid");
    g_autofree char *path =
        is_image ? config_image_path(config, uid) : config_disk_path(config, uid);
    g_autofree char *base_path = base ? config_image_path(config, base) : NULL;
    PlanDisk disk = {
        .uid = uid,
        .path = path,
        .format = is_image ? json_text_at(device, "status.format") : DISK_FORMAT,
        .base_path = base_path,
        .base_format = json_text_at(device, "status.base.format"),
        .read_only = is_image,
        .index = plan->disks->len,
        .boot_order = (unsigned)json_integer_at(reference, "bootOrder"),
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
    json_t *device;
    json_array_foreach (devices, i, device)
        add_device(plan, config, json_array_get(json_at(settings, "blockDeviceRefs"), i), device);
    return plan;
}
