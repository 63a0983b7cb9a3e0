#include "vm/settings.h"

#include "api/object.h"
#include "api/quantity.h"
#include "model/cpu.h"
#include "model/fraction.h"
#include "model/sizing.h"

static json_t *digest_of(const json_t *value)
{
    g_autofree char *hash = value ? json_digest(value) : NULL;
    return hash ? json_sprintf("sha256:%.16s", hash) : NULL;
}

static json_t *cpu_model_of(const json_t *vm_class)
{
    const char *type = json_text_at(vm_class, "spec.cpu.type");
    json_t *model = json_pack("{s:s}", "type", type ? type : "Host");
    if (json_text_is(model, "type", "Model"))
        json_put_text(model, "model", json_text_at(vm_class, "spec.cpu.model"));
    if (json_text_is(model, "type", "Features"))
        json_put(model, "features", json_deep_copy(json_at(vm_class, "spec.cpu.features")));
    if (json_text_is(model, "type", "Discovery"))
        json_put(model, "features",
                 json_deep_copy(json_at(vm_class, "status.cpuFeatures.enabled")));
    return model;
}

json_t *settings_of(const json_t *vm, const json_t *vm_class, unsigned auto_percent)
{
    MachineSize size = sizing_read(vm, vm_class);
    FractionSteps steps = fraction_steps(size.policy);
    unsigned percent = size.percent   ? size.percent
                       : auto_percent ? auto_percent
                                      : fraction_start(&steps);

    json_t *settings = json_pack("{s:{s:i, s:o}, s:o}", "cpu", "cores", size.cores, "coreFraction",
                                 json_sprintf("%u%%", percent), "cpuModel", cpu_model_of(vm_class));
    json_put_text(settings, "memory.size", json_text_at(vm, "spec.memory.size"));
    json_put_text(settings, "bootloader", json_text_at(vm, "spec.bootloader"));
    json_put(settings, "blockDeviceRefs", json_deep_copy(json_at(vm, "spec.blockDeviceRefs")));
    json_put(settings, "provisioning", digest_of(json_at(vm, "spec.provisioning")));
    json_put(settings, "dedicatedCores", size.dedicated ? json_true() : NULL);
    json_put_text(settings, "hugepages", size.hugepages);
    json_put(settings, "annotations", sizing_pick_annotations(vm, "metadata.annotations"));

    g_autoptr(GPtrArray) gpus = object_gpu_class_names(json_at(vm, "spec.gpus"));
    for (guint i = 0; i < gpus->len; i++)
        json_array_append_new(json_ensure_array(settings, "gpus"), json_string(gpus->pdata[i]));
    return settings;
}

gint64 settings_memory_kib(const json_t *settings)
{
    return quantity_round_up(quantity_bytes(json_text_at(settings, "memory.size")), KIB) / KIB;
}

unsigned settings_cores(const json_t *settings)
{
    return (unsigned)json_integer_at(settings, "cpu.cores");
}

unsigned settings_millicpu(const json_t *settings)
{
    return cpu_guaranteed_millicpu(settings_cores(settings),
                                   json_text_at(settings, "cpu.coreFraction"));
}

Headroom headroom_from_json(const json_t *json)
{
    return (Headroom){
        (unsigned)json_integer_at(json, "cores"),
        json_integer_at(json, "memoryKiB"),
        (unsigned)json_integer_at(json, "memorySlots"),
        json_is_true(json_at(json, "disks")),
    };
}

json_t *headroom_to_json(Headroom headroom)
{
    return json_pack("{s:i, s:I, s:i, s:b}", "cores", headroom.cores, "memoryKiB",
                     (json_int_t)headroom.memory_kib, "memorySlots", headroom.memory_slots, "disks",
                     headroom.can_hotplug_disks);
}
