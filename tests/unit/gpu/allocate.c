/* Compares the allocator with a brute-force search that uses the GPUs' positions, not GpuTree. */
#include "gpu/allocate.h"
#include "tests/unit/gpu/synthetic_host.h"
#include "tests/unit/test.h"

enum {
    MAX_HOST_GPUS = 12,
    CLASSES = 3,
    LEVELS = 5, /* The GPU itself, its two switches, its root bus and its node. */
};

typedef struct {
    unsigned count;
    GpuPosition positions[MAX_HOST_GPUS];
    PciFunction *gpus[MAX_HOST_GPUS];
    unsigned held, kept;       /* Sets of GPUs, as bits. */
    unsigned members[CLASSES]; /* The set of GPUs in each class. */
    unsigned wanted;
    unsigned wanted_classes[MAX_GPUS];
} Case;

static gboolean share_level(const Case *c, unsigned a, unsigned b, unsigned level)
{
    const GpuPosition *x = &c->positions[a], *y = &c->positions[b];
    gboolean by_level[LEVELS] = { a == b, x->low == y->low, x->root == y->root && x->top == y->top,
                                  x->root == y->root, x->node == y->node };
    return by_level[level];
}

static unsigned neighbours(const Case *c, unsigned gpu, unsigned level)
{
    unsigned set = 0;
    for (unsigned i = 0; i < c->count; i++)
        set |= share_level(c, gpu, i, level) ? 1U << i : 0;
    return set;
}

static unsigned size_of(unsigned set)
{
    return (unsigned)__builtin_popcount(set);
}

/* An upper switch with only single GPUs below it counts as a lower switch. */
static unsigned distance(const Case *c, unsigned a, unsigned b)
{
    unsigned level = 0;
    while (level < LEVELS && !share_level(c, a, b, level))
        level++;
    gboolean nested = FALSE;
    for (unsigned i = 0; i < c->count; i++)
        nested |= share_level(c, a, i, 2) && size_of(neighbours(c, i, 1)) > 1;
    return level == 2 && !nested ? 1 : level;
}

/* Packs the cost into one number: new GPUs, then NUMA nodes, then distance, then fragmentation. */
static guint64 cost_of(const Case *c, unsigned set)
{
    guint64 hops = 0;
    unsigned fragmented = 0;
    for (unsigned i = 0, last = MAX_HOST_GPUS; i < c->count; i++) {
        if (!(set >> i & 1))
            continue;
        if (last < MAX_HOST_GPUS)
            hops += 1U << 4 * distance(c, last, i);
        last = i;
        for (unsigned level = 0; level < LEVELS && !(neighbours(c, i, level) & c->held); level++)
            fragmented |= neighbours(c, i, level);
    }
    return (guint64)size_of(set & ~c->kept) << 40 | hops << 8 | size_of(fragmented);
}

static gboolean can_fill(const Case *c, unsigned set, unsigned entry)
{
    for (unsigned i = 0; entry < c->wanted && i < c->count; i++)
        if ((set & c->members[c->wanted_classes[entry]]) >> i & 1 &&
            can_fill(c, set & ~(1U << i), entry + 1))
            return TRUE;
    return entry == c->wanted;
}

static gboolean is_allowed(const Case *c, unsigned set)
{
    if (size_of(set) != c->wanted || set & c->held)
        return FALSE;
    for (unsigned a = 0; a < c->count; a++)
        for (unsigned b = 0; b < c->count; b++)
            if (c->gpus[a]->iommu_group == c->gpus[b]->iommu_group && (set >> a ^ set >> b) & 1)
                return FALSE;
    return can_fill(c, set, 0);
}

static guint64 min_cost(const Case *c)
{
    guint64 min = G_MAXUINT64;
    for (unsigned set = 1; set < 1U << c->count; set++)
        if (is_allowed(c, set))
            min = MIN(min, cost_of(c, set));
    return min;
}

static gboolean one_in(GRand *random, int odds)
{
    return g_rand_int_range(random, 0, odds) == 0;
}

static GpuPosition next_position(GRand *random, GpuPosition last)
{
    if (!one_in(random, 2))
        return (GpuPosition){ last.node, last.root, last.top, last.low, last.slot + 1 };
    if (!one_in(random, 2))
        return (GpuPosition){ last.node, last.root, last.top, last.low + 1 };
    if (one_in(random, 3) && last.top < 6)
        return (GpuPosition){ last.node, last.root, last.top + 1, last.low + 1 };
    return (GpuPosition){ last.node + one_in(random, 2), last.root + 1, 0, last.low + 1 };
}

static GpuInventory *random_case(GRand *random, Case *c)
{
    GPtrArray *functions = synthetic_functions();
    *c = (Case){ .count = (unsigned)g_rand_int_range(random, 1, MAX_HOST_GPUS + 1) };
    gboolean grouped = FALSE, mixed = one_in(random, 2), changing = one_in(random, 4);
    for (unsigned i = 0; i < c->count; i++) {
        c->positions[i] = i ? next_position(random, c->positions[i - 1]) : (GpuPosition){ 0 };
        c->gpus[i] = synthetic_gpu(functions, c->positions[i]);
        grouped = c->positions[i].slot ? grouped : one_in(random, 6);
        gboolean joins = grouped && c->positions[i].slot;
        if (joins)
            c->gpus[i]->iommu_group = c->gpus[i - 1]->iommu_group;
        c->held |= (joins ? (int)(c->held >> (i - 1) & 1) : one_in(random, 5)) ? 1U << i : 0;
        c->kept |= changing && one_in(random, 3) ? 1U << i : 0;
        for (unsigned class = 0; class < CLASSES; class ++)
            c->members[class] |= !mixed || !i || !one_in(random, 3) ? 1U << i : 0;
    }
    c->wanted = (unsigned)g_rand_int_range(random, 1, (int)MIN(c->count, 6) + 1);
    for (unsigned i = 0; i < c->wanted; i++)
        c->wanted_classes[i] = (unsigned)g_rand_int_range(random, 0, CLASSES);
    return gpu_inventory_new(functions);
}

static GPtrArray *list_gpus(const Case *c, unsigned set)
{
    GPtrArray *gpus = g_ptr_array_new();
    for (unsigned i = 0; i < c->count; i++)
        if (set >> i & 1)
            g_ptr_array_add(gpus, c->gpus[i]);
    return gpus;
}

/* Returns the set that the allocator chooses, or 0. */
static unsigned allocate(const Case *c, const GpuInventory *inventory)
{
    static const char *const names[CLASSES] = { "a", "b", "c" };
    g_autoptr(GPtrArray) classes = object_array_new();
    for (unsigned i = 0; i < CLASSES; i++) {
        g_autoptr(GPtrArray) members = list_gpus(c, c->members[i]);
        g_autoptr(TextList) addresses = pci_addresses(members);
        GpuClass *class = as_gpu_class(object_new(KIND_GPU_CLASS, NULL, names[i]));
        typed_set(&class->spec.selector.addresses, addresses);
        g_ptr_array_add(classes, class);
    }
    g_autoptr(GpuUses) uses = gpu_uses_new(NULL);
    for (unsigned i = 0; i < c->count; i++)
        if (c->held >> i & 1)
            gpu_uses_add(uses, USE_MACHINE, c->gpus[i]->address, "default/other");
    g_autoptr(GPtrArray) kept = list_gpus(c, c->kept);
    GpuRequest request = { .count = c->wanted, .kept = kept };
    for (unsigned i = 0; i < c->wanted; i++)
        request.classes[i] = classes->pdata[c->wanted_classes[i]];

    g_autoptr(GpuBlocker) blocker = NULL;
    g_autoptr(GpuChoice) choice = gpu_allocate(inventory, uses, &request, &blocker);
    g_assert_true(!choice != !blocker);
    unsigned set = 0;
    for (unsigned entry = 0; choice && entry < c->wanted; entry++) {
        for (unsigned i = 0; i < c->count; i++)
            set |= c->gpus[i] == choice->gpus[entry] ? 1U << i : 0;
        g_assert_true(gpu_class_matches(request.classes[entry], choice->gpus[entry]));
    }
    return set;
}

TEST(the_allocation_is_optimal_among_all_subsets)
{
    g_autoptr(GRand) random = test_random();
    unsigned satisfied = 0, rounds = 3000;
    for (unsigned round = 0; round < rounds; round++) {
        Case c;
        g_autoptr(GpuInventory) inventory = random_case(random, &c);
        unsigned set = allocate(&c, inventory);
        g_assert_true(!set || is_allowed(&c, set));
        g_assert_cmphex(set ? cost_of(&c, set) : G_MAXUINT64, ==, min_cost(&c));
        satisfied += set != 0;
    }
    g_assert_cmpuint(satisfied, >, rounds / 2);
    g_assert_cmpuint(satisfied, <, rounds * 9 / 10);
}
