#include "gpu/inventory.h"

#include "gpu/names.h"
#include "gpu/scan.h"

enum {
    CLASS_STORAGE = 0x01,
    CLASS_NETWORK = 0x02,
    CLASS_MULTIMEDIA = 0x04,
    CLASS_SERIAL_BUS = 0x0c,
};

static gboolean share_slot(const PciFunction *a, const PciFunction *b)
{
    return a->bdf.domain == b->bdf.domain && a->bdf.bus == b->bdf.bus && a->bdf.slot == b->bdf.slot;
}

/* Not every function in a GPU's slot belongs to the card: integrated graphics share a slot with the
 * host's USB controllers. A companion must therefore meet two of three criteria. */
static gboolean is_companion(const PciFunction *function, const PciFunction *gpu)
{
    unsigned class = function->class_code >> 8;
    if (gpu->physical_function || function->physical_function || pci_is_gpu(function) ||
        pci_is_bridge(function) || class == CLASS_STORAGE || class == CLASS_NETWORK)
        return FALSE;
    return (class == CLASS_MULTIMEDIA || class == CLASS_SERIAL_BUS) +
               (function->vendor == gpu->vendor) + (function->iommu_group == gpu->iommu_group) >=
           2;
}

static void find_companions(GPtrArray *functions)
{
    PciFunction **all = (PciFunction **)functions->pdata;
    for (guint first = 0, end; first < functions->len; first = end) {
        PciFunction *gpu = NULL;
        for (end = first; end < functions->len && share_slot(all[first], all[end]); end++)
            if (!gpu && pci_is_gpu(all[end]))
                gpu = all[end];
        for (guint i = first; gpu && i < end; i++)
            if (is_companion(all[i], gpu))
                g_ptr_array_add(gpu->companions, all[i]);
    }
}

static void find_groups(GPtrArray *functions)
{
    g_autoptr(GHashTable) groups = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < functions->len; i++) {
        PciFunction *function = functions->pdata[i];
        if (function->iommu_group == PCI_UNKNOWN || pci_is_bridge(function))
            continue;
        GPtrArray *group = g_hash_table_lookup(groups, GINT_TO_POINTER(function->iommu_group));
        if (group) {
            g_ptr_array_unref(function->group);
            function->group = g_ptr_array_ref(group);
        }
        g_hash_table_insert(groups, GINT_TO_POINTER(function->iommu_group), function->group);
        g_ptr_array_add(function->group, function);
    }
}

/* sysfs does not show NVLinks, so the most numerous NVIDIA model is assumed. A baseboard has eight
 * GPUs of one model, which outnumber any other NVIDIA card in the host. */
static void find_fabric_gpus(GpuInventory *inventory)
{
    for (guint i = 0; inventory->nvswitches->len && i < inventory->gpus->len; i++) {
        const PciFunction *model = inventory->gpus->pdata[i];
        g_autoptr(GPtrArray) same_model = g_ptr_array_new();
        for (guint j = i; pci_is_nvidia(model) && j < inventory->gpus->len; j++) {
            PciFunction *gpu = inventory->gpus->pdata[j];
            if (g_str_equal(gpu->id, model->id) && !gpu->physical_function)
                g_ptr_array_add(same_model, gpu);
        }
        if (same_model->len > inventory->fabric_gpus->len) {
            g_ptr_array_unref(inventory->fabric_gpus);
            inventory->fabric_gpus = g_steal_pointer(&same_model);
        }
    }
}

GpuInventory *gpu_inventory_new(GPtrArray *functions)
{
    GpuInventory *inventory = g_atomic_rc_box_new(GpuInventory);
    *inventory = (GpuInventory){ functions, g_hash_table_new(g_str_hash, g_str_equal),
                                 g_ptr_array_new(), g_ptr_array_new(), g_ptr_array_new() };
    g_ptr_array_sort(functions, pci_compare_items);
    for (guint i = 0; i < functions->len; i++) {
        PciFunction *function = functions->pdata[i];
        g_hash_table_insert(inventory->by_address, function->address, function);
        if (pci_is_gpu(function))
            g_ptr_array_add(inventory->gpus, function);
        if (pci_is_nvswitch(function))
            g_ptr_array_add(inventory->nvswitches, function);
    }
    for (guint i = 0; i < inventory->gpus->len; i++) {
        const PciFunction *gpu = inventory->gpus->pdata[i];
        PciFunction *parent = gpu_inventory_find(inventory, gpu->physical_function);
        if (parent)
            parent->has_virtual_functions = TRUE;
    }
    find_groups(functions);
    find_companions(functions);
    find_fabric_gpus(inventory);
    return inventory;
}

GpuInventory *gpu_inventory_scan(void)
{
    GpuInventory *inventory = gpu_inventory_new(scan_functions());
    g_autoptr(GPtrArray) cards = gpu_inventory_cards(inventory);
    pci_look_up_names(cards);
    return inventory;
}

GpuInventory *gpu_inventory_ref(GpuInventory *inventory)
{
    return g_atomic_rc_box_acquire(inventory);
}

static void inventory_clear(gpointer data)
{
    GpuInventory *inventory = data;
    g_ptr_array_unref(inventory->fabric_gpus);
    g_ptr_array_unref(inventory->nvswitches);
    g_ptr_array_unref(inventory->gpus);
    g_hash_table_unref(inventory->by_address);
    g_ptr_array_unref(inventory->functions);
}

void gpu_inventory_unref(GpuInventory *inventory)
{
    g_atomic_rc_box_release_full(inventory, inventory_clear);
}

PciFunction *gpu_inventory_find(const GpuInventory *inventory, const char *address)
{
    return address ? g_hash_table_lookup(inventory->by_address, address) : NULL;
}

GPtrArray *gpu_inventory_cards(const GpuInventory *inventory)
{
    GPtrArray *cards = g_ptr_array_copy(inventory->gpus, NULL, NULL);
    g_ptr_array_extend(cards, inventory->nvswitches, NULL, NULL);
    return cards;
}

void gpu_add_card(GPtrArray *functions, const PciFunction *function)
{
    if (g_ptr_array_find(functions, function, NULL))
        return;
    g_ptr_array_add(functions, (gpointer)function);
    g_ptr_array_extend(functions, function->companions, NULL, NULL);
}

GPtrArray *gpu_bundle(const PciFunction *gpu)
{
    GPtrArray *bundle = g_ptr_array_new();
    gpu_add_card(bundle, gpu);
    for (guint i = 0; i < bundle->len; i++) {
        const GPtrArray *group = ((PciFunction *)bundle->pdata[i])->group;
        for (guint j = 0; j < group->len; j++)
            if (pci_is_gpu(group->pdata[j]))
                gpu_add_card(bundle, group->pdata[j]);
    }
    return bundle;
}
