#include "vm/settings.h"

#include "api/quantity.h"
#include "base/text.h"
#include "model/cpu.h"
#include "model/fraction.h"
#include "model/sizing.h"

/* A change of this digest is not applied to a guest, as cloud-init would skip it. */
static char *digest_provisioning(const Provisioning *provisioning)
{
    if (!typed_is_set(provisioning))
        return NULL;
    g_autoptr(json_t) json = typed_to_json(provisioning);
    g_autofree char *hash = json_digest(json);
    return g_strdup_printf("sha256:%.16s", hash);
}

static void read_cpu_model(CpuModel *model, const VmClass *vm_class)
{
    const VmClassCpu *cpu = &vm_class->spec.cpu;
    const CpuFeatures *discovered = &vm_class->status.cpu_features;
    model->type = cpu->type ? cpu->type : CPU_TYPE_HOST;
    if (cpu->type == CPU_TYPE_MODEL) {
        text_set(&model->model, cpu->model);
    } else if (cpu->type == CPU_TYPE_FEATURES) {
        typed_set(&model->features, &cpu->features);
        model->has_features = TRUE;
    } else if (cpu->type == CPU_TYPE_DISCOVERY) {
        typed_set(&model->features, &discovered->enabled);
        model->has_features = discovered->has_enabled;
    }
}

Settings *settings_of(const Vm *vm, const VmClass *vm_class, unsigned auto_percent)
{
    MachineSize size = sizing_read(vm, vm_class);
    FractionSteps steps = fraction_steps(size.policy);
    unsigned percent = size.percent   ? size.percent
                       : auto_percent ? auto_percent
                                      : fraction_start(&steps);

    Settings *settings = g_new0(Settings, 1);
    settings->cpu.cores = size.cores;
    text_take(&settings->cpu.core_fraction, g_strdup_printf("%u%%", percent));
    read_cpu_model(&settings->cpu_model, OR_EMPTY(vm_class));
    text_set(&settings->memory.size, vm->spec.memory.size);
    settings->bootloader = vm->spec.bootloader;
    typed_set(&settings->block_device_refs, &vm->spec.block_device_refs);
    text_take(&settings->provisioning, digest_provisioning(&vm->spec.provisioning));
    settings->dedicated_cores = size.dedicated;
    text_set(&settings->hugepages, size.hugepages);
    sizing_pick_annotations(&settings->annotations, &vm->metadata.annotations);

    list_foreach (gpu, &vm->spec.gpus)
        texts_add(&settings->gpus, gpu->gpu_class_name);
    if (settings->gpus.len)
        qsort((gpointer)settings->gpus.items, settings->gpus.len, sizeof *settings->gpus.items,
              text_compare_items);
    return settings;
}

char *settings_digest(const Settings *settings)
{
    g_autoptr(json_t) json = typed_to_json(OR_EMPTY(settings));
    return json_digest(json);
}

gint64 settings_memory_kib(const Settings *settings)
{
    return quantity_round_up(quantity_bytes(OR_EMPTY(settings)->memory.size), KIB) / KIB;
}

unsigned settings_cores(const Settings *settings)
{
    return (unsigned)OR_EMPTY(settings)->cpu.cores;
}

unsigned settings_millicpu(const Settings *settings)
{
    return cpu_guaranteed_millicpu(settings_cores(settings), OR_EMPTY(settings)->cpu.core_fraction);
}
