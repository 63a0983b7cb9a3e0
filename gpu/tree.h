/* Arranges PCI functions in a tree of the host's NUMA nodes, root buses and switches, to measure
 * the distance between them. A bridge with only one child is omitted. */
#pragma once

#include "gpu/pci.h"

typedef enum {
    TREE_DEVICE,
    TREE_PORT, /* Devices on one bus, such as a card's virtual functions. */
    TREE_SWITCH,
    TREE_ROOT_BUS,
    TREE_NUMA_NODE,
    TREE_HOST,
} TreeKind;

/* The distance between two devices is the rank of their lowest common ancestor. */
enum {
    RANK_PORT = 1,
    /* Switches have the ranks in between, rising with the levels of switches below them. */
    RANK_ROOT_BUS = 7,
    RANK_NUMA_NODE,
    RANK_HOST,
    RANK_COUNT,
};

/* A node of the tree, also called a branch. */
typedef struct GpuTree GpuTree;
struct GpuTree {
    TreeKind kind;
    unsigned rank;
    const PciFunction *first; /* The device itself, or the lowest-addressed device below it. */
    const char *address;      /* Of the device, the bridge or the root bus. */
    GpuTree *parent;
    GPtrArray *children;
};

/* The tree borrows the functions. */
GpuTree *gpu_tree_new(const GPtrArray *functions);
void gpu_tree_free(GpuTree *tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GpuTree, gpu_tree_free)

/* Returns the TREE_DEVICE branches in depth-first order, so that neighbours are adjacent. */
GPtrArray *gpu_tree_leaves(const GpuTree *tree);

unsigned gpu_tree_distance(const GpuTree *a, const GpuTree *b);
