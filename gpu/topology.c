/* Builds the guest's PCIe tree: an expander bus per cell, with the host's switches below it. */
#include "gpu/topology.h"

enum {
    /* A bus has 32 slots, and 32 cards need fewer than half of the 256 bus numbers. */
    MAX_CARDS = 32,
    BUS_NUMBERS = 256,
    FUNCTIONS_PER_SLOT = 8,
    /* Root bus slots after the VM's standard ports, whose buses must keep their numbers. */
    FIRST_EXPANDER_SLOT = 0x08,
    FIRST_PORT_SLOT = 0x18,
};

/* A bus that ports are being added to. */
typedef struct {
    int bus;
    GuestBusKind port_kind;
    unsigned ports;
} ParentBus;

static int add_bus(GuestTopology *guest_topology, GuestBus bus)
{
    g_array_append_val(guest_topology->buses, bus);
    return (int)guest_topology->buses->len - 1;
}

static int add_port(GuestTopology *guest_topology, ParentBus *parent)
{
    unsigned port = parent->ports++, function = port % FUNCTIONS_PER_SLOT;
    GuestPciSlot place = { parent->bus, port };
    if (parent->bus == GUEST_ROOT_BUS)
        place = (GuestPciSlot){ parent->bus, FIRST_PORT_SLOT + port / FUNCTIONS_PER_SLOT, function,
                                function == 0 };
    return add_bus(guest_topology, (GuestBus){ parent->port_kind, place });
}

static void add_card(GuestTopology *guest_topology, int port, const PciFunction *card)
{
    GuestHostdev device = { card->bdf, { port, .multifunction = card->companions->len > 0 } };
    g_array_append_val(guest_topology->devices, device);
    for (guint i = 0; i < card->companions->len; i++) {
        const PciFunction *companion = card->companions->pdata[i];
        device = (GuestHostdev){ companion->bdf, { port, .function = i + 1 } };
        g_array_append_val(guest_topology->devices, device);
    }
}

static void add_branch(GuestTopology *guest_topology, ParentBus *parent, const GpuTree *branch)
{
    ParentBus inner;
    if (branch->kind == TREE_DEVICE)
        add_card(guest_topology, add_port(guest_topology, parent), branch->first);
    if (branch->kind == TREE_SWITCH) {
        GuestBus upstream = { GUEST_BUS_UPSTREAM_PORT, { add_port(guest_topology, parent) } };
        inner = (ParentBus){ add_bus(guest_topology, upstream), GUEST_BUS_DOWNSTREAM_PORT };
        parent = &inner;
    }
    for (guint i = 0; i < branch->children->len; i++)
        add_branch(guest_topology, parent, branch->children->pdata[i]);
}

/* A host node that has no cell of its own uses the last cell. */
static guint cell_of(const GuestTopology *guest_topology, int host_node)
{
    guint cell = 0;
    while (cell + 1 < guest_topology->cells->len &&
           g_array_index(guest_topology->cells, GuestCell, cell).host_node != host_node)
        cell++;
    return cell;
}

static gboolean has_cell(const GuestTopology *guest_topology, const GpuTree *node)
{
    return guest_topology->cells->len && node->first->numa_node != PCI_UNKNOWN;
}

static void add_expander(GuestTopology *guest_topology, const GpuTree *tree, guint cell)
{
    GuestBus expander = { GUEST_BUS_EXPANDER,
                          { GUEST_ROOT_BUS, FIRST_EXPANDER_SLOT + cell },
                          cell };
    ParentBus parent = { add_bus(guest_topology, expander), GUEST_BUS_ROOT_PORT };
    for (guint i = 0; i < tree->children->len; i++) {
        const GpuTree *node = tree->children->pdata[i];
        if (has_cell(guest_topology, node) &&
            cell_of(guest_topology, node->first->numa_node) == cell)
            add_branch(guest_topology, &parent, node);
    }
}

static void plan_buses(GuestTopology *guest_topology, const GpuTree *tree)
{
    ParentBus root = { GUEST_ROOT_BUS, GUEST_BUS_ROOT_PORT };
    for (guint i = 0; i < tree->children->len; i++)
        if (!has_cell(guest_topology, tree->children->pdata[i]))
            add_branch(guest_topology, &root, tree->children->pdata[i]);

    /* The expanders use the highest bus numbers, which leaves the rest for the root bus. */
    guint first = guest_topology->buses->len;
    for (guint cell = 0; cell < guest_topology->cells->len; cell++)
        add_expander(guest_topology, tree, cell);
    for (guint i = first; i < guest_topology->buses->len; i++)
        g_array_index(guest_topology->buses, GuestBus, i).number =
            BUS_NUMBERS - (guest_topology->buses->len - i);
}

GuestTopology *gpu_plan_topology(const GPtrArray *cards, const GpuGuest *guest, const GpuHost *host,
                                 GpuBlocker **blocker)
{
    if (cards->len > MAX_CARDS) {
        *blocker = gpu_request_blocker_new(
            REASON_TOO_MANY_DEVICES, "List a smaller set under [gpu-sets].",
            "needs %u GPUs and switches, and a guest supports at most %d", cards->len, MAX_CARDS);
        return NULL;
    }
    g_autoptr(GpuTree) tree = gpu_tree_new(cards);
    g_autoptr(GuestTopology) guest_topology = guest_topology_new();
    topology_plan_cells(guest_topology, tree, guest, host);
    plan_buses(guest_topology, tree);
    *blocker = topology_plan_window(guest_topology, tree, guest, host);
    return *blocker ? NULL : g_steal_pointer(&guest_topology);
}
