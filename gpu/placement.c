/* An exact search by dynamic programming.
 *
 * The GPUs are visited in tree order, so the cost of adding a GPU depends only on its distance from
 * the last one taken. Of all partial placements that fill the same entries and end at the same
 * distance, only the cheapest has to be kept. */
#include "gpu/placement.h"

#include "gpu/tree.h"

typedef struct {
    gboolean reached;
    GpuPlacement placement;
} Choice;

/* The best choices that fill the same entries, indexed by their distance from the current GPU. */
typedef struct {
    unsigned filled;
    Choice by_distance[RANK_COUNT];
} Row;

typedef struct {
    unsigned filled;
    GpuPlacement placement;
} Extension;

/* The GPUs of one bundle, which are taken together. */
typedef struct {
    const GpuTree *leaf;
    const GpuCandidate *candidates[MAX_GPUS];
    unsigned size;
    gint64 cost[RANK_COUNT][COST_COUNT]; /* Indexed by the distance from the last GPU taken. */
    unsigned fillable_later;             /* The entries that later units can fill. */
} Unit;

typedef struct {
    unsigned free, total;
} GpuCount;

typedef struct {
    unsigned entries;
    GHashTable *candidates; /* By function. */
    GHashTable *leaves;     /* By function. */
    GHashTable *counts;     /* By branch. */
    /* For each entry, the earlier entries that accept exactly the same GPUs. Those are filled
     * first, so 16 entries of one class need 17 rows instead of 65536. */
    unsigned equivalents[MAX_GPUS];
    GHashTable *rows; /* By `filled`. */
    GArray *extensions;
} Search;

gboolean gpu_cost_is_lower(const gint64 *cost, const gint64 *other)
{
    for (GpuCostPart part = 0; part < COST_COUNT; part++)
        if (cost[part] != other[part])
            return cost[part] < other[part];
    return FALSE;
}

static void keep_cheaper(Choice *choice, const GpuPlacement *placement)
{
    if (!choice->reached || gpu_cost_is_lower(placement->cost, choice->placement.cost))
        *choice = (Choice){ TRUE, *placement };
}

static gint64 hop_cost(unsigned distance)
{
    return G_GINT64_CONSTANT(1) << 4 * distance;
}

static void find_equivalent_entries(Search *search, const GArray *candidates)
{
    for (unsigned entry = 0; entry < search->entries; entry++) {
        search->equivalents[entry] = (1U << entry) - 1;
        for (guint i = 0; i < candidates->len; i++) {
            unsigned eligible_entries = g_array_index(candidates, GpuCandidate, i).eligible_entries;
            search->equivalents[entry] &=
                eligible_entries >> entry & 1 ? eligible_entries : ~eligible_entries;
        }
    }
}

static GpuCount count_free(Search *search, const GpuTree *branch)
{
    GpuCount count = { 0 };
    if (branch->kind == TREE_DEVICE) {
        const GpuCandidate *candidate = g_hash_table_lookup(search->candidates, branch->first);
        g_hash_table_insert(search->leaves, (gpointer)branch->first, (gpointer)branch);
        count = (GpuCount){ candidate->free ? 1 : 0, 1 };
    }
    for (guint i = 0; i < branch->children->len; i++) {
        GpuCount below = count_free(search, branch->children->pdata[i]);
        count.free += below.free;
        count.total += below.total;
    }
    g_hash_table_insert(search->counts, (gpointer)branch, g_memdup2(&count, sizeof count));
    return count;
}

static gboolean is_all_free(const Search *search, const GpuTree *branch)
{
    const GpuCount *count = g_hash_table_lookup(search->counts, branch);
    return branch->kind != TREE_HOST && count->free == count->total;
}

/* Adds the cost of a hop of `distance` to `leaf`, and of using each branch that the hop enters. */
static void add_branch_cost(const Search *search, const GpuTree *leaf, unsigned distance,
                            gint64 *cost)
{
    cost[COST_HOPS] += hop_cost(distance);
    for (const GpuTree *branch = leaf; branch->rank < distance; branch = branch->parent) {
        const GpuCount *count = g_hash_table_lookup(search->counts, branch);
        cost[branch->kind == TREE_NUMA_NODE ? COST_NODE_FREE : COST_BRANCH_FREE] += count->free;
        if (is_all_free(search, branch) && !is_all_free(search, branch->parent))
            cost[COST_FRAGMENTATION] += count->total;
    }
}

/* Returns FALSE unless `leaf` is the first GPU of a bundle whose GPUs can all be used. */
static gboolean init_unit(const Search *search, const GpuTree *leaf, unsigned order, Unit *unit)
{
    g_autoptr(GPtrArray) bundle = gpu_bundle(leaf->first);
    g_ptr_array_sort(bundle, pci_compare_items);
    gint64 cost[COST_COUNT] = { 0 };
    const GpuTree *last = NULL;
    *unit = (Unit){ .leaf = leaf };
    for (guint i = 0; i < bundle->len; i++) {
        const GpuCandidate *candidate = g_hash_table_lookup(search->candidates, bundle->pdata[i]);
        const GpuTree *member = g_hash_table_lookup(search->leaves, bundle->pdata[i]);
        if (!pci_is_gpu(bundle->pdata[i]))
            continue;
        if (!candidate || !candidate->free || !candidate->eligible_entries ||
            unit->size == search->entries || (!last && member != leaf))
            return FALSE;
        if (last)
            add_branch_cost(search, member, gpu_tree_distance(last, member), cost);
        cost[COST_NOT_REQUIRED] += !candidate->required;
        cost[COST_NEW] += !candidate->kept;
        cost[COST_ORDER] += order;
        unit->candidates[unit->size++] = candidate;
        last = member;
    }
    for (unsigned distance = RANK_PORT; distance < RANK_COUNT; distance++) {
        memcpy(unit->cost[distance], cost, sizeof cost);
        add_branch_cost(search, leaf, distance, unit->cost[distance]);
    }
    return TRUE;
}

/* Marks the units after which enough GPUs remain to fill `entry` and its later equivalents. */
static void mark_fillable_later(const Search *search, GArray *units, unsigned entry)
{
    unsigned needed = 1, remaining = 0;
    for (unsigned later = entry; later < search->entries; later++)
        needed += search->equivalents[later] >> entry & 1;
    for (guint i = units->len; i-- > 0;) {
        Unit *unit = &g_array_index(units, Unit, i);
        unit->fillable_later |= remaining >= needed ? 1U << entry : 0;
        for (unsigned j = 0; j < unit->size; j++)
            remaining += unit->candidates[j]->eligible_entries >> entry & 1;
    }
}

static GArray *list_units(const Search *search, const GpuTree *tree)
{
    g_autoptr(GPtrArray) leaves = gpu_tree_leaves(tree);
    GArray *units = g_array_new(FALSE, FALSE, sizeof(Unit));
    for (guint i = 0; i < leaves->len; i++) {
        Unit unit;
        if (init_unit(search, leaves->pdata[i], i, &unit))
            g_array_append_val(units, unit);
    }
    for (unsigned entry = 0; entry < search->entries; entry++)
        mark_fillable_later(search, units, entry);
    return units;
}

static gboolean can_finish(const Search *search, const Unit *unit, unsigned filled)
{
    return (filled | unit->fillable_later) == (1U << search->entries) - 1;
}

/* Adds an Extension for each way in which the unit's GPUs, from `member` on, can fill open entries.
 * `tried` holds the sets of entries already seen, and is NULL for a unit of one GPU. */
static void fill_entries(Search *search, const Unit *unit, unsigned member, Extension *extension,
                         GHashTable *tried)
{
    unsigned filled = extension->filled;
    if (member == unit->size) {
        if (can_finish(search, unit, filled))
            g_array_append_vals(search->extensions, extension, 1);
        return;
    }
    for (unsigned entry = 0; entry < search->entries; entry++) {
        extension->filled = filled | 1U << entry;
        if (!((unit->candidates[member]->eligible_entries & ~filled) >> entry & 1) ||
            search->equivalents[entry] & ~filled ||
            (tried && !g_hash_table_add(tried, GUINT_TO_POINTER(extension->filled))))
            continue;
        extension->placement.gpus[entry] = unit->candidates[member]->gpu;
        fill_entries(search, unit, member + 1, extension, tried);
    }
}

/* Moves the row on by `step`, so that no choice is nearer than that. Then extends, with the unit,
 * the choice that gives the lowest total cost. */
static void extend_row(Search *search, Row *row, const Unit *unit, unsigned step)
{
    Choice best = { 0 };
    for (unsigned distance = 0; distance < RANK_COUNT; distance++) {
        Choice *choice = &row->by_distance[distance];
        if (!choice->reached)
            continue;
        if (distance < step) {
            keep_cheaper(&row->by_distance[step], &choice->placement);
            choice->reached = FALSE;
            continue;
        }
        GpuPlacement placement = choice->placement;
        for (GpuCostPart part = 0; part < COST_COUNT; part++)
            placement.cost[part] += unit->cost[distance][part];
        keep_cheaper(&best, &placement);
    }
    g_autoptr(GHashTable) tried = unit->size > 1 ? g_hash_table_new(NULL, NULL) : NULL;
    fill_entries(search, unit, 0, &(Extension){ row->filled, best.placement }, tried);
}

static Row *row_for(Search *search, unsigned filled)
{
    Row *row = g_hash_table_lookup(search->rows, GUINT_TO_POINTER(filled));
    if (!row) {
        row = g_new0(Row, 1);
        row->filled = filled;
        g_hash_table_insert(search->rows, GUINT_TO_POINTER(filled), row);
    }
    return row;
}

static void add_unit(Search *search, const Unit *unit, unsigned step)
{
    GHashTableIter iter;
    gpointer row;
    for (g_hash_table_iter_init(&iter, search->rows); g_hash_table_iter_next(&iter, NULL, &row);) {
        extend_row(search, row, unit, step);
        if (!can_finish(search, unit, ((Row *)row)->filled))
            g_hash_table_iter_remove(&iter);
    }
    for (guint i = 0; i < search->extensions->len; i++) {
        const Extension *extension = &g_array_index(search->extensions, Extension, i);
        keep_cheaper(&row_for(search, extension->filled)->by_distance[0], &extension->placement);
    }
    g_array_set_size(search->extensions, 0);
}

static gboolean find_cheapest(const GArray *candidates, unsigned entries, GpuPlacement *best)
{
    g_autoptr(GHashTable) by_function = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) leaves = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) counts = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) rows = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GArray) extensions = g_array_new(FALSE, FALSE, sizeof(Extension));
    Search search = {
        entries, by_function, leaves, counts, .rows = rows, .extensions = extensions
    };
    g_autoptr(GPtrArray) gpus = g_ptr_array_new();
    unsigned required = 0;
    for (guint i = 0; i < candidates->len; i++) {
        GpuCandidate *candidate = &g_array_index(candidates, GpuCandidate, i);
        g_hash_table_insert(by_function, (gpointer)candidate->gpu, candidate);
        g_ptr_array_add(gpus, (gpointer)candidate->gpu);
        required += candidate->required ? 1 : 0;
    }
    g_autoptr(GpuTree) tree = gpu_tree_new(gpus);
    count_free(&search, tree);
    find_equivalent_entries(&search, candidates);

    g_autoptr(GArray) units = list_units(&search, tree);
    const Unit *all = (const Unit *)units->data;
    row_for(&search, 0)->by_distance[RANK_HOST].reached = TRUE;
    for (guint i = 0; i < units->len; i++)
        add_unit(&search, &all[i], i ? gpu_tree_distance(all[i - 1].leaf, all[i].leaf) : RANK_HOST);

    Choice cheapest = { 0 };
    const Row *full = row_for(&search, (1U << entries) - 1);
    for (unsigned distance = 0; distance < RANK_COUNT; distance++)
        if (full->by_distance[distance].reached)
            keep_cheaper(&cheapest, &full->by_distance[distance].placement);
    *best = cheapest.placement;
    gboolean found = cheapest.reached && best->cost[COST_NOT_REQUIRED] + required == entries;
    best->cost[COST_NOT_REQUIRED] = 0;
    return found;
}

/* Bipartite matching: assigns the GPU to an entry, reassigning other GPUs if necessary. `seen` has
 * a bit for each entry already tried. */
static gboolean augment(const GpuCandidate *candidate, const GpuCandidate **matched, unsigned *seen)
{
    for (unsigned entry = 0; entry < MAX_GPUS; entry++) {
        if (!((candidate->eligible_entries & ~*seen) >> entry & 1))
            continue;
        *seen |= 1U << entry;
        if (!matched[entry] || augment(matched[entry], matched, seen)) {
            matched[entry] = candidate;
            return TRUE;
        }
    }
    return FALSE;
}

/* Reorders the placement's GPUs so that each is eligible for its entry, or returns FALSE. */
static gboolean match_to_entries(const GArray *candidates, unsigned entries,
                                 GpuPlacement *placement)
{
    const GpuCandidate *matched[MAX_GPUS] = { 0 };
    for (guint i = 0; i < candidates->len; i++) {
        const GpuCandidate *candidate = &g_array_index(candidates, GpuCandidate, i);
        for (unsigned entry = 0, seen = 0; entry < entries; entry++)
            if (placement->gpus[entry] == candidate->gpu && !augment(candidate, matched, &seen))
                return FALSE;
    }
    for (unsigned entry = 0; entry < entries && matched[entry]; entry++)
        placement->gpus[entry] = matched[entry]->gpu;
    return TRUE;
}

/* The number of rows grows exponentially with the number of classes. So a fast search that ignores
 * classes comes first. The more the classes overlap, the more likely its result satisfies them. */
gboolean gpu_place(const GArray *candidates, unsigned entries, GpuPlacement *best)
{
    g_autoptr(GArray) relaxed = g_array_copy((GArray *)candidates);
    for (guint i = 0; i < relaxed->len; i++)
        if (g_array_index(relaxed, GpuCandidate, i).eligible_entries)
            g_array_index(relaxed, GpuCandidate, i).eligible_entries = (1U << entries) - 1;
    return find_cheapest(relaxed, entries, best) && (match_to_entries(candidates, entries, best) ||
                                                     find_cheapest(candidates, entries, best));
}
