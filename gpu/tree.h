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

/* How far apart two devices are is the rank of the lowest branch that has both. */
enum {
    RANK_PORT = 1,
    /* Between them, switches by the levels of switches below. */
    RANK_ROOT_BUS = 7,
    RANK_NUMA_NODE,
    RANK_HOST,
    RANK_COUNT,
};

/* The ways to some functions. A bridge that only leads on to one thing is left out. */
typedef struct GpuTree GpuTree;
struct GpuTree {
    TreeKind kind;
    unsigned rank;
    const PciFunction *first; /* The lowest address below it, or the device itself. */
    const char *address;      /* Of the device, the bridge or the root bus. */
    GpuTree *parent;
    GPtrArray *children;
};

/* It borrows the functions. */
GpuTree *gpu_tree_new(const GPtrArray *functions);
void gpu_tree_free(GpuTree *tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GpuTree, gpu_tree_free)

/* The devices' branches, with neighbours next to each other. */
GPtrArray *gpu_tree_leaves(const GpuTree *tree);

unsigned gpu_tree_distance(const GpuTree *a, const GpuTree *b);
