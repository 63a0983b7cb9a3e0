#include "agent/host/gpu_scan.h"

#include "agent/host/gpu_claims.h"
#include "api/object.h"
#include "gpu/processes.h"
#include "vm/libvirt/hostdevs.h"

GpuSurvey *gpu_survey_new(const Config *config)
{
    GpuInventory *inventory = gpu_inventory_scan();
    g_autoptr(GPtrArray) usable = gpu_list_usable(inventory, config->reserved_gpus);
    g_autoptr(GPtrArray) functions = g_ptr_array_copy(inventory->nvswitches, NULL, NULL);
    for (guint i = 0; i < usable->len; i++)
        gpu_add_card(functions, usable->pdata[i]);
    GpuSurvey *survey = g_new(GpuSurvey, 1);
    *survey = (GpuSurvey){ inventory, usable->len > 0, gpu_find_processes(functions) };
    return survey;
}

void gpu_survey_free(GpuSurvey *survey)
{
    gpu_inventory_unref(survey->inventory);
    g_hash_table_unref(survey->processes);
    g_clear_pointer(&survey->hostdevs, g_ptr_array_unref);
    g_free(survey);
}

gboolean gpu_survey_found_users(const GpuSurvey *survey)
{
    return (survey->hostdevs && survey->hostdevs->len) || g_hash_table_size(survey->processes);
}

static void drop_machine(GpuSurvey *survey, const json_t *vm)
{
    for (guint i = survey->hostdevs ? survey->hostdevs->len : 0; i-- > 0;)
        if (g_str_equal(((Hostdev *)survey->hostdevs->pdata[i])->domain_uuid, object_uid(vm)))
            g_ptr_array_remove_index(survey->hostdevs, i);

    g_autoptr(json_t) held = gpu_claims_held(json_at(vm, "status"));
    size_t i;
    json_t *address;
    json_array_foreach (held, i, address) {
        const PciFunction *function =
            gpu_inventory_find(survey->inventory, json_string_value(address));
        if (function && pci_is_on_vfio(function))
            g_hash_table_remove(survey->processes, function->address);
    }
}

void gpu_survey_drop_own(GpuSurvey *survey, const GPtrArray *objects)
{
    for (guint i = 0; i < objects->len; i++)
        if (object_kind(objects->pdata[i])->id == KIND_VM)
            drop_machine(survey, objects->pdata[i]);
}

GpuUses *gpu_survey_uses(const GpuSurvey *survey, const Config *config, const GPtrArray *objects)
{
    GpuUses *uses = gpu_uses_new(config->reserved_gpus);
    gpu_claims_collect(uses, objects);
    for (guint i = 0; survey->hostdevs && i < survey->hostdevs->len; i++) {
        const Hostdev *hostdev = survey->hostdevs->pdata[i];
        gpu_uses_add(uses, USE_DOMAIN, hostdev->address, hostdev->domain_name);
    }
    GHashTableIter each;
    gpointer address, sentence;
    for (g_hash_table_iter_init(&each, survey->processes);
         g_hash_table_iter_next(&each, &address, &sentence);)
        gpu_uses_add(uses, USE_PROCESS, address, sentence);
    return uses;
}
