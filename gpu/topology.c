/* The guest's PCIe tree: an expander bus for each cell, and the host's switches below it. */

#include "gpu/topology.h"

enum {
    /* A bus has 32 slots. So many cards need fewer than half of the 256 bus numbers. */
    MAX_CARDS = 32,
    BUS_NUMBERS = 256,
    FUNCTIONS_PER_SLOT = 8,
    /* On the root bus, after the machine's own ports, whose buses must keep their numbers. */
    FIRST_EXPANDER_SLOT = 0x08,
    FIRST_PORT_SLOT = 0x18,
};

/* A bus that ports are being added to. */
typedef struct {
    int bus;
    GuestBusKind port_kind;
    unsigned ports;
} Hub;

static int add_bus(GuestTopology *guest_topology, GuestBus bus)
{
    g_array_append_val(guest_topology->buses, bus);
    return (int)guest_topology->buses->len - 1;
}

static int add_port(GuestTopology *guest_topology, Hub *hub)
{
    unsigned port = hub->ports++, function = port % FUNCTIONS_PER_SLOT;
    GuestPciSlot place = { hub->bus, port };
    if (hub->bus == GUEST_ROOT_BUS)
        place = (GuestPciSlot){ hub->bus, FIRST_PORT_SLOT + port / FUNCTIONS_PER_SLOT, function,
                                function == 0 };
    return add_bus(guest_topology, (GuestBus){ hub->port_kind, place });
}

static void add_card(GuestTopology *guest_topology, int port, const PciFunction *card)
{
    GuestHostdev device = { card->numbers, { port, .multifunction = card->companions->len > 0 } };
    g_array_append_val(guest_topology->devices, device);
    for (guint i = 0; i < card->companions->len; i++) {
        const PciFunction *companion = card->companions->pdata[i];
        device = (GuestHostdev){ companion->numbers, { port, .function = i + 1 } };
        g_array_append_val(guest_topology->devices, device);
    }
}

static void add_branch(GuestTopology *guest_topology, Hub *hub, const GpuTree *branch)
{
    Hub inner;
    if (branch->kind == TREE_DEVICE)
        add_card(guest_topology, add_port(guest_topology, hub), branch->first);
    if (branch->kind == TREE_SWITCH) {
        GuestBus upstream = { GUEST_BUS_UPSTREAM_PORT, { add_port(guest_topology, hub) } };
        inner = (Hub){ add_bus(guest_topology, upstream), GUEST_BUS_DOWNSTREAM_PORT };
        hub = &inner;
    }
    for (guint i = 0; i < branch->children->len; i++)
        add_branch(guest_topology, hub, branch->children->pdata[i]);
}

/* A node with no cell of its own joins the last. */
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
    Hub hub = { add_bus(guest_topology, expander), GUEST_BUS_ROOT_PORT };
    for (guint i = 0; i < tree->children->len; i++) {
        const GpuTree *node = tree->children->pdata[i];
        if (has_cell(guest_topology, node) &&
            cell_of(guest_topology, node->first->numa_node) == cell)
            add_branch(guest_topology, &hub, node);
    }
}

static void wire_buses(GuestTopology *guest_topology, const GpuTree *tree)
{
    Hub root = { GUEST_ROOT_BUS, GUEST_BUS_ROOT_PORT };
    for (guint i = 0; i < tree->children->len; i++)
        if (!has_cell(guest_topology, tree->children->pdata[i]))
            add_branch(guest_topology, &root, tree->children->pdata[i]);

    /* The expanders take their numbers from the top, and leave the rest to the root bus. */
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
        *blocker = gpu_blocker_new("TooManyDevices", "List a smaller set under [gpu-sets].",
                                   "needs %u GPUs and switches, and a guest takes %d", cards->len,
                                   MAX_CARDS);
        return NULL;
    }
    g_autoptr(GpuTree) tree = gpu_tree_new(cards);
    g_autoptr(GuestTopology) guest_topology = guest_topology_new();
    topology_plan_cells(guest_topology, tree, guest, host);
    wire_buses(guest_topology, tree);
    *blocker = topology_plan_window(guest_topology, tree, guest, host);
    return *blocker ? NULL : g_steal_pointer(&guest_topology);
}
