#include "gpu/allocate.h"

#include "gpu/shortage.h"

#define FABRIC_RISK                                                                                \
    "NVLink will not come up, NCCL can fail even with P2P off, and CUDA can stop with error 802"

typedef struct {
    const GpuInventory *inventory;
    const GpuUses *uses;
    const GpuRequest *request;
    GArray *offers;

    gboolean found;
    GpuPlacement best;
    const GpuSet *best_set;
    GPtrArray *switches;
    GpuBlocker *switch_refusal; /* Why a choice that had its GPUs could not have its switches. */
} Allocation;

static GArray *list_offers(const GpuInventory *inventory, const GpuUses *uses,
                           const GpuRequest *request)
{
    GArray *offers = g_array_new(FALSE, FALSE, sizeof(GpuCandidate));
    for (guint i = 0; i < inventory->gpus->len; i++) {
        const PciFunction *gpu = inventory->gpus->pdata[i];
        g_autoptr(GpuBlocker) blocker = gpu_find_blocker(gpu, uses);
        GpuCandidate offer = {
            .gpu = gpu,
            .free = !blocker,
            .serves = blocker ? 0 : gpu_request_served_by(request, gpu),
            .kept = request->kept && g_ptr_array_find((GPtrArray *)request->kept, gpu, NULL),
        };
        if (!blocker || !blocker->permanent)
            g_array_append_val(offers, offer);
    }
    return offers;
}

/* The ids of the GPUs that sets name. */
static GHashTable *list_models_in_sets(const Allocation *allocation)
{
    GHashTable *models = g_hash_table_new(g_str_hash, g_str_equal);
    const GPtrArray *sets = allocation->request->sets;
    for (guint i = 0; sets && i < sets->len; i++) {
        for (char **address = ((GpuSet *)sets->pdata[i])->addresses; *address; address++) {
            PciFunction *function = gpu_inventory_find(allocation->inventory, *address);
            if (function && pci_is_gpu(function))
                g_hash_table_add(models, function->id);
        }
    }
    return models;
}

static unsigned count_fabric_gpus(const GpuInventory *inventory, const PciFunction *const *gpus,
                                  unsigned count)
{
    unsigned found = 0;
    for (unsigned i = 0; i < count; i++)
        found += g_ptr_array_find(inventory->fabric_gpus, gpus[i], NULL) ? 1 : 0;
    return found;
}

/* Reserved ones stay with the host, for a Fabric Manager that runs there. */
static void add_whole_fabric(const Allocation *allocation, const GpuPlacement *placement,
                             GPtrArray *switches)
{
    const GpuInventory *inventory = allocation->inventory;
    unsigned taken = count_fabric_gpus(inventory, placement->gpus, allocation->request->count);
    if (!taken || taken < inventory->fabric_gpus->len)
        return;
    for (guint i = 0; i < inventory->nvswitches->len; i++)
        if (gpu_is_reserved(inventory->nvswitches->pdata[i], allocation->uses))
            return;
    g_ptr_array_extend(switches, inventory->nvswitches, NULL, NULL);
}

static gboolean check_switches(Allocation *allocation, const GPtrArray *switches)
{
    g_autoptr(GpuBlocker) blocker = gpu_find_functions_blocker(switches, allocation->uses);
    if (blocker && !allocation->switch_refusal)
        allocation->switch_refusal =
            gpu_blocker_new("SwitchUnavailable", blocker->tip, "needs the switch %s, but %s",
                            ((PciFunction *)switches->pdata[0])->address, blocker->message);
    return !blocker;
}

/* Marks the set's GPUs as required, and lists the rest of it. Fails if the host lacks a part. */
static gboolean read_set(const Allocation *allocation, const GpuSet *set, GArray *offers,
                         GPtrArray *switches)
{
    for (char **address = set->addresses; *address; address++) {
        PciFunction *function = gpu_inventory_find(allocation->inventory, *address);
        guint i = 0;
        while (i < offers->len && g_array_index(offers, GpuCandidate, i).gpu != function)
            i++;
        if (i < offers->len)
            g_array_index(offers, GpuCandidate, i).required = TRUE;
        else if (function && !pci_is_gpu(function) && !pci_is_bridge(function))
            g_ptr_array_add(switches, function);
        else
            return FALSE;
    }
    return TRUE;
}

/* With no `set`, it tries the GPUs that need none. */
static void try_set(Allocation *allocation, const GpuSet *set, GHashTable *models_in_sets)
{
    g_autoptr(GArray) offers = g_array_copy(allocation->offers);
    g_autoptr(GPtrArray) switches = g_ptr_array_new();
    if (set && !read_set(allocation, set, offers, switches))
        return;
    for (guint i = 0; i < offers->len; i++) {
        GpuCandidate *offer = &g_array_index(offers, GpuCandidate, i);
        if (!offer->required && g_hash_table_contains(models_in_sets, offer->gpu->id))
            offer->serves = 0;
    }

    GpuPlacement placement;
    if (!gpu_place(offers, allocation->request->count, &placement) ||
        (allocation->found && !gpu_cost_is_lower(placement.cost, allocation->best.cost)))
        return;
    if (!switches->len)
        add_whole_fabric(allocation, &placement, switches);
    if (!check_switches(allocation, switches))
        return;
    allocation->found = TRUE;
    allocation->best = placement;
    allocation->best_set = set;
    g_ptr_array_set_size(allocation->switches, 0);
    g_ptr_array_extend(allocation->switches, switches, NULL, NULL);
}

static char *warn_of_fabric(const Allocation *allocation, const GpuChoice *choice)
{
    unsigned taken = count_fabric_gpus(allocation->inventory, choice->gpus, choice->count);
    unsigned all = allocation->inventory->fabric_gpus->len;
    if (!taken || choice->switches->len)
        return NULL;
    if (allocation->best_set)
        return g_strdup_printf(
            "the set %s has no NVSwitch; unless Fabric Manager has activated its "
            "partition, " FABRIC_RISK,
            allocation->best_set->name);
    if (taken == all)
        return g_strdup("the NVSwitches are reserved; unless Fabric Manager runs them from the "
                        "host, " FABRIC_RISK);
    return g_strdup_printf(
        "it has %u of the %u GPUs that are wired to NVSwitches, and so no switch: " FABRIC_RISK,
        taken, all);
}

GpuChoice *gpu_allocate(const GpuInventory *inventory, const GpuUses *uses,
                        const GpuRequest *request, GpuBlocker **blocker)
{
    g_autoptr(GArray) offers = list_offers(inventory, uses, request);
    *blocker = shortage_of_class(inventory, uses, request, offers);
    if (*blocker)
        return NULL;

    g_autoptr(GPtrArray) switches = g_ptr_array_new();
    Allocation allocation = { inventory, uses, request, offers, .switches = switches };
    g_autoptr(GHashTable) models_in_sets = list_models_in_sets(&allocation);
    try_set(&allocation, NULL, models_in_sets);
    for (guint i = 0; request->sets && i < request->sets->len; i++)
        try_set(&allocation, request->sets->pdata[i], models_in_sets);
    if (!allocation.found) {
        *blocker = allocation.switch_refusal
                       ? allocation.switch_refusal
                       : shortage_of_combination(inventory, uses, request, offers, models_in_sets);
        return NULL;
    }
    gpu_blocker_free(allocation.switch_refusal);

    GpuChoice *choice = g_new(GpuChoice, 1);
    *choice = (GpuChoice){ .count = request->count, .switches = g_steal_pointer(&switches) };
    memcpy(choice->gpus, allocation.best.gpus, sizeof choice->gpus);
    choice->fabric_warning = warn_of_fabric(&allocation, choice);
    return choice;
}

void gpu_choice_free(GpuChoice *choice)
{
    g_ptr_array_unref(choice->switches);
    g_free(choice->fabric_warning);
    g_free(choice);
}

GPtrArray *gpu_choice_cards(const GpuChoice *choice)
{
    GPtrArray *cards = g_ptr_array_copy(choice->switches, NULL, NULL);
    for (unsigned i = 0; i < choice->count; i++)
        g_ptr_array_add(cards, (gpointer)choice->gpus[i]);
    g_ptr_array_sort(cards, pci_compare_items);
    return cards;
}
