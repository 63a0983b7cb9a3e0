/* An exact search, by dynamic programming.
 *
 * The GPUs are visited in the tree's order. What a further GPU adds to the cost then depends only
 * on how far it is from the last one taken. So of all the choices that fill the same entries and
 * end at the same distance, only the cheapest has to be kept. */

#include "gpu/placement.h"

#include "gpu/tree.h"

typedef struct {
    gboolean reached;
    GpuPlacement placement;
} Choice;

/* The choices that fill the same entries, by their distance from the GPU that is being visited. */
typedef struct {
    unsigned filled;
    Choice by_distance[RANK_COUNT];
} Row;

typedef struct {
    unsigned filled;
    GpuPlacement placement;
} Extension;

/* GPUs that are taken together. */
typedef struct {
    const GpuTree *leaf;
    const GpuCandidate *offers[MAX_GPUS];
    unsigned size;
    gint64 cost[RANK_COUNT][COST_COUNT]; /* Of taking it, by the distance from the last one. */
    unsigned served_later;               /* The entries that the units after it can fill. */
} Unit;

typedef struct {
    unsigned free, total;
} Tally;

typedef struct {
    unsigned entries;
    GHashTable *offers;  /* By function. */
    GHashTable *leaves;  /* By function. */
    GHashTable *tallies; /* By branch. */
    /* For each entry, the earlier ones that the same GPUs serve. Those are filled first, which
     * leaves 17 rows for 16 of one class where there would be 65536. */
    unsigned twins[MAX_GPUS];
    GHashTable *rows; /* By `filled`. */
    GArray *extensions;
} Search;

gboolean gpu_cost_is_lower(const gint64 *cost, const gint64 *than)
{
    for (GpuCostPart part = 0; part < COST_COUNT; part++)
        if (cost[part] != than[part])
            return cost[part] < than[part];
    return FALSE;
}

static void keep_cheaper(Choice *choice, const GpuPlacement *placement)
{
    if (!choice->reached || gpu_cost_is_lower(placement->cost, choice->placement.cost))
        *choice = (Choice){ TRUE, *placement };
}

static gint64 crossing(unsigned distance)
{
    return G_GINT64_CONSTANT(1) << 4 * distance;
}

static void find_twins(Search *search, const GArray *offers)
{
    for (unsigned entry = 0; entry < search->entries; entry++) {
        search->twins[entry] = (1U << entry) - 1;
        for (guint i = 0; i < offers->len; i++) {
            unsigned serves = g_array_index(offers, GpuCandidate, i).serves;
            search->twins[entry] &= serves >> entry & 1 ? serves : ~serves;
        }
    }
}

static Tally count_free(Search *search, const GpuTree *branch)
{
    Tally tally = { 0 };
    if (branch->kind == TREE_DEVICE) {
        const GpuCandidate *offer = g_hash_table_lookup(search->offers, branch->first);
        g_hash_table_insert(search->leaves, (gpointer)branch->first, (gpointer)branch);
        tally = (Tally){ offer->free ? 1 : 0, 1 };
    }
    for (guint i = 0; i < branch->children->len; i++) {
        Tally below = count_free(search, branch->children->pdata[i]);
        tally.free += below.free;
        tally.total += below.total;
    }
    g_hash_table_insert(search->tallies, (gpointer)branch, g_memdup2(&tally, sizeof tally));
    return tally;
}

static gboolean is_whole(const Search *search, const GpuTree *branch)
{
    const Tally *tally = g_hash_table_lookup(search->tallies, branch);
    return branch->kind != TREE_HOST && tally->free == tally->total;
}

/* Adds what it costs to take from the branches above `leaf` that are nearer than `distance`. */
static void add_entry_cost(const Search *search, const GpuTree *leaf, unsigned distance,
                           gint64 *cost)
{
    cost[COST_CROSSINGS] += crossing(distance);
    for (const GpuTree *branch = leaf; branch->rank < distance; branch = branch->parent) {
        const Tally *tally = g_hash_table_lookup(search->tallies, branch);
        cost[branch->kind == TREE_NUMA_NODE ? COST_NODE_FREE : COST_BRANCH_FREE] += tally->free;
        if (is_whole(search, branch) && !is_whole(search, branch->parent))
            cost[COST_BROKEN] += tally->total;
    }
}

/* Fails unless the leaf is the first of a bundle whose GPUs can all be used. */
static gboolean read_unit(const Search *search, const GpuTree *leaf, unsigned order, Unit *unit)
{
    g_autoptr(GPtrArray) bundle = gpu_bundle(leaf->first);
    g_ptr_array_sort(bundle, pci_compare_items);
    gint64 cost[COST_COUNT] = { 0 };
    const GpuTree *last = NULL;
    *unit = (Unit){ .leaf = leaf };
    for (guint i = 0; i < bundle->len; i++) {
        const GpuCandidate *offer = g_hash_table_lookup(search->offers, bundle->pdata[i]);
        const GpuTree *member = g_hash_table_lookup(search->leaves, bundle->pdata[i]);
        if (!pci_is_gpu(bundle->pdata[i]))
            continue;
        if (!offer || !offer->free || !offer->serves || unit->size == search->entries ||
            (!last && member != leaf))
            return FALSE;
        if (last)
            add_entry_cost(search, member, gpu_tree_distance(last, member), cost);
        cost[COST_UNREQUIRED] += !offer->required;
        cost[COST_NEW] += !offer->kept;
        cost[COST_ORDER] += order;
        unit->offers[unit->size++] = offer;
        last = member;
    }
    for (unsigned distance = RANK_PORT; distance < RANK_COUNT; distance++) {
        memcpy(unit->cost[distance], cost, sizeof cost);
        add_entry_cost(search, leaf, distance, unit->cost[distance]);
    }
    return TRUE;
}

/* While an entry is open, so are its later twins, and there must be GPUs left for them all. */
static void mark_served_later(const Search *search, GArray *units, unsigned entry)
{
    unsigned needed = 1, left = 0;
    for (unsigned later = entry; later < search->entries; later++)
        needed += search->twins[later] >> entry & 1;
    for (guint i = units->len; i-- > 0;) {
        Unit *unit = &g_array_index(units, Unit, i);
        unit->served_later |= left >= needed ? 1U << entry : 0;
        for (unsigned j = 0; j < unit->size; j++)
            left += unit->offers[j]->serves >> entry & 1;
    }
}

static GArray *list_units(const Search *search, const GpuTree *tree)
{
    g_autoptr(GPtrArray) leaves = gpu_tree_leaves(tree);
    GArray *units = g_array_new(FALSE, FALSE, sizeof(Unit));
    for (guint i = 0; i < leaves->len; i++) {
        Unit unit;
        if (read_unit(search, leaves->pdata[i], i, &unit))
            g_array_append_val(units, unit);
    }
    for (unsigned entry = 0; entry < search->entries; entry++)
        mark_served_later(search, units, entry);
    return units;
}

static gboolean can_finish(const Search *search, const Unit *unit, unsigned filled)
{
    return (filled | unit->served_later) == (1U << search->entries) - 1;
}

/* Adds each way in which the unit's GPUs, from `member` on, can fill open entries. `tried` has the
 * sets of entries that have come up already, and is NULL for a unit of one. */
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
        if (!((unit->offers[member]->serves & ~filled) >> entry & 1) ||
            search->twins[entry] & ~filled ||
            (tried && !g_hash_table_add(tried, GUINT_TO_POINTER(extension->filled))))
            continue;
        extension->placement.gpus[entry] = unit->offers[member]->gpu;
        fill_entries(search, unit, member + 1, extension, tried);
    }
}

/* Moves the row's choices on by `step`, and extends the one that gains most from the unit. */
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

static void visit(Search *search, const Unit *unit, unsigned step)
{
    GHashTableIter each;
    gpointer row;
    for (g_hash_table_iter_init(&each, search->rows); g_hash_table_iter_next(&each, NULL, &row);) {
        extend_row(search, row, unit, step);
        if (!can_finish(search, unit, ((Row *)row)->filled))
            g_hash_table_iter_remove(&each);
    }
    for (guint i = 0; i < search->extensions->len; i++) {
        const Extension *extension = &g_array_index(search->extensions, Extension, i);
        keep_cheaper(&row_for(search, extension->filled)->by_distance[0], &extension->placement);
    }
    g_array_set_size(search->extensions, 0);
}

static gboolean find_cheapest(const GArray *offers, unsigned entries, GpuPlacement *best)
{
    g_autoptr(GHashTable) by_function = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) leaves = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) tallies = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) rows = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GArray) extensions = g_array_new(FALSE, FALSE, sizeof(Extension));
    Search search = {
        entries, by_function, leaves, tallies, .rows = rows, .extensions = extensions
    };
    g_autoptr(GPtrArray) gpus = g_ptr_array_new();
    unsigned required = 0;
    for (guint i = 0; i < offers->len; i++) {
        GpuCandidate *offer = &g_array_index(offers, GpuCandidate, i);
        g_hash_table_insert(by_function, (gpointer)offer->gpu, offer);
        g_ptr_array_add(gpus, (gpointer)offer->gpu);
        required += offer->required ? 1 : 0;
    }
    g_autoptr(GpuTree) tree = gpu_tree_new(gpus);
    count_free(&search, tree);
    find_twins(&search, offers);

    g_autoptr(GArray) units = list_units(&search, tree);
    const Unit *all = (const Unit *)units->data;
    row_for(&search, 0)->by_distance[RANK_HOST].reached = TRUE;
    for (guint i = 0; i < units->len; i++)
        visit(&search, &all[i], i ? gpu_tree_distance(all[i - 1].leaf, all[i].leaf) : RANK_HOST);

    Choice cheapest = { 0 };
    const Row *full = row_for(&search, (1U << entries) - 1);
    for (unsigned distance = 0; distance < RANK_COUNT; distance++)
        if (full->by_distance[distance].reached)
            keep_cheaper(&cheapest, &full->by_distance[distance].placement);
    *best = cheapest.placement;
    gboolean found = cheapest.reached && best->cost[COST_UNREQUIRED] + required == entries;
    best->cost[COST_UNREQUIRED] = 0;
    return found;
}

/* Gives the GPU an entry, and moves others on to make room. `seen` has the entries that were tried.
 */
static gboolean seat(const GpuCandidate *offer, const GpuCandidate **seated, unsigned *seen)
{
    for (unsigned entry = 0; entry < MAX_GPUS; entry++) {
        if (!((offer->serves & ~*seen) >> entry & 1))
            continue;
        *seen |= 1U << entry;
        if (!seated[entry] || seat(seated[entry], seated, seen)) {
            seated[entry] = offer;
            return TRUE;
        }
    }
    return FALSE;
}

/* Puts the placement's GPUs in an order in which each serves its entry, if there is one. */
static gboolean sort_into_entries(const GArray *offers, unsigned entries, GpuPlacement *placement)
{
    const GpuCandidate *seated[MAX_GPUS] = { 0 };
    for (guint i = 0; i < offers->len; i++) {
        const GpuCandidate *offer = &g_array_index(offers, GpuCandidate, i);
        for (unsigned entry = 0, seen = 0; entry < entries; entry++)
            if (placement->gpus[entry] == offer->gpu && !seat(offer, seated, &seen))
                return FALSE;
    }
    for (unsigned entry = 0; entry < entries && seated[entry]; entry++)
        placement->gpus[entry] = seated[entry]->gpu;
    return TRUE;
}

/* The rows multiply with the classes. But the more those overlap, the likelier it is that the best
 * choice among all of their GPUs, which is quick to find, suits them too. */
gboolean gpu_place(const GArray *offers, unsigned entries, GpuPlacement *best)
{
    g_autoptr(GArray) classless = g_array_copy((GArray *)offers);
    for (guint i = 0; i < classless->len; i++)
        if (g_array_index(classless, GpuCandidate, i).serves)
            g_array_index(classless, GpuCandidate, i).serves = (1U << entries) - 1;
    return find_cheapest(classless, entries, best) &&
           (sort_into_entries(offers, entries, best) || find_cheapest(offers, entries, best));
}
