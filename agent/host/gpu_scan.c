#include "agent/host/gpu_scan.h"

#include "agent/host/gpu_claims.h"
#include "api/object.h"
#include "gpu/processes.h"
#include "vm/libvirt/hostdevs.h"

GpuScan *gpu_scan_new(const Config *config)
{
    GpuInventory *inventory = gpu_inventory_scan();
    g_autoptr(GPtrArray) usable = gpu_list_usable(inventory, config->reserved_gpus);
    g_autoptr(GPtrArray) functions = g_ptr_array_copy(inventory->nvswitches, NULL, NULL);
    for (guint i = 0; i < usable->len; i++)
        gpu_add_card(functions, usable->pdata[i]);
    GpuScan *scan = g_new(GpuScan, 1);
    *scan = (GpuScan){ inventory, usable->len > 0, gpu_find_processes(functions) };
    return scan;
}

void gpu_scan_free(GpuScan *scan)
{
    gpu_inventory_unref(scan->inventory);
    g_hash_table_unref(scan->processes);
    g_clear_pointer(&scan->hostdevs, g_ptr_array_unref);
    g_free(scan);
}

gboolean gpu_scan_found_users(const GpuScan *scan)
{
    return (scan->hostdevs && scan->hostdevs->len) || g_hash_table_size(scan->processes);
}

static void drop_machine(GpuScan *scan, const Vm *vm)
{
    for (guint i = scan->hostdevs ? scan->hostdevs->len : 0; i-- > 0;)
        if (g_str_equal(((Hostdev *)scan->hostdevs->pdata[i])->domain_uuid, object_uid(vm)))
            g_ptr_array_remove_index(scan->hostdevs, i);

    g_autoptr(TextList) held = gpu_claims_held(&vm->status);
    list_foreach (address, held) {
        const PciFunction *function = gpu_inventory_find(scan->inventory, *address);
        if (function && pci_is_on_vfio(function))
            g_hash_table_remove(scan->processes, function->address);
    }
}

void gpu_scan_drop_own(GpuScan *scan, const GPtrArray *objects)
{
    for (guint i = 0; i < objects->len; i++)
        if (object_kind(objects->pdata[i])->id == KIND_VM)
            drop_machine(scan, objects->pdata[i]);
}

GpuUses *gpu_scan_uses(const GpuScan *scan, const Config *config, const GPtrArray *objects)
{
    GpuUses *uses = gpu_uses_new(config->reserved_gpus);
    gpu_claims_collect(uses, objects);
    for (guint i = 0; scan->hostdevs && i < scan->hostdevs->len; i++) {
        const Hostdev *hostdev = scan->hostdevs->pdata[i];
        gpu_uses_add(uses, USE_DOMAIN, hostdev->address, hostdev->domain_name);
    }
    GHashTableIter each;
    gpointer address, description;
    for (g_hash_table_iter_init(&each, scan->processes);
         g_hash_table_iter_next(&each, &address, &description);)
        gpu_uses_add(uses, USE_PROCESS, address, description);
    return uses;
}
