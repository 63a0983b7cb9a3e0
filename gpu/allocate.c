#include "gpu/allocate.h"

#include "gpu/shortage.h"

#define FABRIC_WARNING                                                                             \
    "NVLink will not come up, NCCL can fail even with P2P off, and CUDA can stop with error 802"

typedef struct {
    const GpuInventory *inventory;
    const GpuUses *uses;
    const GpuRequest *request;
    GArray *candidates;

    gboolean found;
    GpuPlacement best;
    const GpuSet *best_set;
    GPtrArray *switches;
    GpuBlocker *switch_blocker; /* Why the switches of an otherwise valid choice are unavailable. */
} Search;

static GArray *list_candidates(const GpuInventory *inventory, const GpuUses *uses,
                               const GpuRequest *request)
{
    GArray *candidates = g_array_new(FALSE, FALSE, sizeof(GpuCandidate));
    for (guint i = 0; i < inventory->gpus->len; i++) {
        const PciFunction *gpu = inventory->gpus->pdata[i];
        g_autoptr(GpuBlocker) blocker = gpu_find_blocker(gpu, uses);
        GpuCandidate candidate = {
            .gpu = gpu,
            .free = !blocker,
            .eligible_entries = blocker ? 0 : gpu_request_entries_matching(request, gpu),
            .kept = request->kept && g_ptr_array_find((GPtrArray *)request->kept, gpu, NULL),
        };
        if (!blocker || !blocker->permanent)
            g_array_append_val(candidates, candidate);
    }
    return candidates;
}

/* Returns the PCI IDs of the GPUs that appear in any set. */
static GHashTable *list_models_in_sets(const Search *search)
{
    GHashTable *models = g_hash_table_new(g_str_hash, g_str_equal);
    const GPtrArray *sets = search->request->sets;
    for (guint i = 0; sets && i < sets->len; i++) {
        for (char **address = ((GpuSet *)sets->pdata[i])->addresses; *address; address++) {
            PciFunction *function = gpu_inventory_find(search->inventory, *address);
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

/* Adds all NVSwitches if the placement has every GPU that is connected to them. If any switch is
 * reserved, they all stay with the host, for a Fabric Manager that runs there. */
static void add_whole_fabric(const Search *search, const GpuPlacement *placement,
                             GPtrArray *switches)
{
    const GpuInventory *inventory = search->inventory;
    unsigned taken = count_fabric_gpus(inventory, placement->gpus, search->request->count);
    if (!taken || taken < inventory->fabric_gpus->len)
        return;
    for (guint i = 0; i < inventory->nvswitches->len; i++)
        if (gpu_is_reserved(inventory->nvswitches->pdata[i], search->uses))
            return;
    g_ptr_array_extend(switches, inventory->nvswitches, NULL, NULL);
}

static gboolean check_switches(Search *search, const GPtrArray *switches)
{
    g_autoptr(GpuBlocker) blocker = gpu_find_functions_blocker(switches, search->uses);
    if (blocker && !search->switch_blocker)
        search->switch_blocker = gpu_request_blocker_new(
            REASON_SWITCH_UNAVAILABLE, blocker->tip, "needs the switch %s, but %s",
            ((PciFunction *)switches->pdata[0])->address, blocker->message);
    return !blocker;
}

/* Marks the set's GPUs as required, and adds its other functions to `switches`. Fails if a member
 * is missing or can never be assigned. */
static gboolean resolve_set(const Search *search, const GpuSet *set, GArray *candidates,
                            GPtrArray *switches)
{
    for (char **address = set->addresses; *address; address++) {
        PciFunction *function = gpu_inventory_find(search->inventory, *address);
        guint i = 0;
        while (i < candidates->len && g_array_index(candidates, GpuCandidate, i).gpu != function)
            i++;
        if (i < candidates->len)
            g_array_index(candidates, GpuCandidate, i).required = TRUE;
        else if (function && !pci_is_gpu(function) && !pci_is_bridge(function))
            g_ptr_array_add(switches, function);
        else
            return FALSE;
    }
    return TRUE;
}

/* If `set` is NULL, tries only the GPUs whose model is in no set. */
static void try_set(Search *search, const GpuSet *set, GHashTable *models_in_sets)
{
    g_autoptr(GArray) candidates = g_array_copy(search->candidates);
    g_autoptr(GPtrArray) switches = g_ptr_array_new();
    if (set && !resolve_set(search, set, candidates, switches))
        return;
    for (guint i = 0; i < candidates->len; i++) {
        GpuCandidate *candidate = &g_array_index(candidates, GpuCandidate, i);
        if (!candidate->required && g_hash_table_contains(models_in_sets, candidate->gpu->id))
            candidate->eligible_entries = 0;
    }

    GpuPlacement placement;
    if (!gpu_place(candidates, search->request->count, &placement) ||
        (search->found && !gpu_cost_is_lower(placement.cost, search->best.cost)))
        return;
    if (!switches->len)
        add_whole_fabric(search, &placement, switches);
    if (!check_switches(search, switches))
        return;
    search->found = TRUE;
    search->best = placement;
    search->best_set = set;
    g_ptr_array_set_size(search->switches, 0);
    g_ptr_array_extend(search->switches, switches, NULL, NULL);
}

static char *format_fabric_warning(const Search *search, const GpuChoice *choice)
{
    unsigned taken = count_fabric_gpus(search->inventory, choice->gpus, choice->count);
    unsigned all = search->inventory->fabric_gpus->len;
    if (!taken || choice->switches->len)
        return NULL;
    if (search->best_set)
        return g_strdup_printf(
            "the set %s has no NVSwitch; unless Fabric Manager has activated its "
            "partition, " FABRIC_WARNING,
            search->best_set->name);
    if (taken == all)
        return g_strdup("the NVSwitches are reserved; unless Fabric Manager runs them from the "
                        "host, " FABRIC_WARNING);
    return g_strdup_printf("it has %u of the %u GPUs that are wired to NVSwitches, so it gets no "
                           "switch: " FABRIC_WARNING,
                           taken, all);
}

GpuChoice *gpu_allocate(const GpuInventory *inventory, const GpuUses *uses,
                        const GpuRequest *request, GpuBlocker **blocker)
{
    g_autoptr(GArray) candidates = list_candidates(inventory, uses, request);
    *blocker = shortage_of_class(inventory, uses, request, candidates);
    if (*blocker)
        return NULL;

    g_autoptr(GPtrArray) switches = g_ptr_array_new();
    Search search = { inventory, uses, request, candidates, .switches = switches };
    g_autoptr(GHashTable) models_in_sets = list_models_in_sets(&search);
    try_set(&search, NULL, models_in_sets);
    for (guint i = 0; request->sets && i < request->sets->len; i++)
        try_set(&search, request->sets->pdata[i], models_in_sets);
    if (!search.found) {
        *blocker = search.switch_blocker ? search.switch_blocker
                                         : shortage_of_combination(inventory, uses, request,
                                                                   candidates, models_in_sets);
        return NULL;
    }
    gpu_blocker_free(search.switch_blocker);

    GpuChoice *choice = g_new(GpuChoice, 1);
    *choice = (GpuChoice){ .count = request->count, .switches = g_steal_pointer(&switches) };
    memcpy(choice->gpus, search.best.gpus, sizeof choice->gpus);
    choice->fabric_warning = format_fabric_warning(&search, choice);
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
