#include "gpu/tree.h"

static GpuTree *add_branch(GpuTree *parent, TreeKind kind, const PciFunction *first,
                           const char *address)
{
    GpuTree *branch = g_new(GpuTree, 1);
    *branch =
        (GpuTree){ .kind = kind,
                   .first = first,
                   .address = address,
                   .parent = parent,
                   .children = g_ptr_array_new_with_free_func((GDestroyNotify)gpu_tree_free) };
    if (parent)
        g_ptr_array_add(parent->children, branch);
    return branch;
}

static GpuTree *find_or_add_child(GpuTree *parent, TreeKind kind, const PciFunction *function,
                                  const char *address)
{
    for (guint i = 0; i < parent->children->len; i++) {
        GpuTree *child = parent->children->pdata[i];
        if (address ? g_str_equal(child->address, address)
                    : child->first->numa_node == function->numa_node) {
            child->kind = MAX(child->kind, kind);
            return child;
        }
    }
    return add_branch(parent, kind, function, address);
}

/* Assigns ranks and removes bridges that have one child. Returns the replacement for `branch`. */
static GpuTree *collapse(GpuTree *branch)
{
    static const unsigned ranks[] = {
        [TREE_PORT] = RANK_PORT,         [TREE_SWITCH] = RANK_PORT + 1,
        [TREE_ROOT_BUS] = RANK_ROOT_BUS, [TREE_NUMA_NODE] = RANK_NUMA_NODE,
        [TREE_HOST] = RANK_HOST,
    };
    branch->rank = ranks[branch->kind];
    for (guint i = 0; i < branch->children->len; i++) {
        GpuTree *child = branch->children->pdata[i] = collapse(branch->children->pdata[i]);
        child->parent = branch;
        branch->rank = MAX(branch->rank, MIN(child->rank + 1, RANK_ROOT_BUS - 1));
    }
    if (branch->kind > TREE_SWITCH || branch->children->len != 1)
        return branch;
    GpuTree *only = g_ptr_array_steal_index(branch->children, 0);
    gpu_tree_free(branch);
    return only;
}

static int compare_nodes_then_addresses(gconstpointer a, gconstpointer b)
{
    int difference = (*(PciFunction *const *)a)->numa_node - (*(PciFunction *const *)b)->numa_node;
    return difference ? difference : pci_compare_items(a, b);
}

GpuTree *gpu_tree_new(const GPtrArray *functions)
{
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();
    g_ptr_array_extend(sorted, (GPtrArray *)functions, NULL, NULL);
    g_ptr_array_sort(sorted, compare_nodes_then_addresses);

    GpuTree *host = add_branch(NULL, TREE_HOST, NULL, NULL);
    for (guint i = 0; i < sorted->len; i++) {
        const PciFunction *function = sorted->pdata[i];
        GpuTree *branch = find_or_add_child(host, TREE_NUMA_NODE, function, NULL);
        branch = find_or_add_child(branch, TREE_ROOT_BUS, function, function->bridges[0]);
        for (char **bridge = function->bridges + 1; *bridge; bridge++)
            branch =
                find_or_add_child(branch, bridge[1] ? TREE_SWITCH : TREE_PORT, function, *bridge);
        add_branch(branch, TREE_DEVICE, function, function->address);
    }
    return collapse(host);
}

void gpu_tree_free(GpuTree *tree)
{
    g_ptr_array_unref(tree->children);
    g_free(tree);
}

static void add_leaves(const GpuTree *branch, GPtrArray *leaves)
{
    if (branch->kind == TREE_DEVICE)
        g_ptr_array_add(leaves, (gpointer)branch);
    for (guint i = 0; i < branch->children->len; i++)
        add_leaves(branch->children->pdata[i], leaves);
}

GPtrArray *gpu_tree_leaves(const GpuTree *tree)
{
    GPtrArray *leaves = g_ptr_array_new();
    add_leaves(tree, leaves);
    return leaves;
}

unsigned gpu_tree_distance(const GpuTree *a, const GpuTree *b)
{
    for (; a->parent; a = a->parent)
        for (const GpuTree *ancestor = b; ancestor; ancestor = ancestor->parent)
            if (ancestor == a)
                return a->rank;
    return RANK_HOST;
}
