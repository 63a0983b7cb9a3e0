/* The guest's PCIe tree: an expander bus for each cell, and the host's switches below it. */

#include "gpu/topology.h"

enum {
    /* A bus has 32 slots. So many cards need fewer than half of the 256 bus numbers. */
    MOST_CARDS = 32,
    BUS_NUMBERS = 256,
    FUNCTIONS_PER_SLOT = 8,
    /* On the root bus, after the machine's own ports, whose buses must keep their numbers. */
    FIRST_EXPANDER_SLOT = 0x08,
    FIRST_PORT_SLOT = 0x18,
};

/* A bus that ports are being added to. */
typedef struct {
    int bus;
    WiringBusKind port_kind;
    unsigned ports;
} Hub;

static int add_bus(Wiring *wiring, WiringBus bus)
{
    g_array_append_val(wiring->buses, bus);
    return (int)wiring->buses->len - 1;
}

static int add_port(Wiring *wiring, Hub *hub)
{
    unsigned port = hub->ports++, function = port % FUNCTIONS_PER_SLOT;
    WiringPlace place = { hub->bus, port };
    if (hub->bus == WIRING_ROOT_BUS)
        place = (WiringPlace){ hub->bus, FIRST_PORT_SLOT + port / FUNCTIONS_PER_SLOT, function,
                               function == 0 };
    return add_bus(wiring, (WiringBus){ hub->port_kind, place });
}

static void add_card(Wiring *wiring, int port, const PciFunction *card)
{
    WiringDevice device = { card->numbers, { port, .multifunction = card->companions->len > 0 } };
    g_array_append_val(wiring->devices, device);
    for (guint i = 0; i < card->companions->len; i++) {
        const PciFunction *companion = card->companions->pdata[i];
        device = (WiringDevice){ companion->numbers, { port, .function = i + 1 } };
        g_array_append_val(wiring->devices, device);
    }
}

static void add_branch(Wiring *wiring, Hub *hub, const GpuTree *branch)
{
    Hub inner;
    if (branch->kind == TREE_DEVICE)
        add_card(wiring, add_port(wiring, hub), branch->first);
    if (branch->kind == TREE_SWITCH) {
        WiringBus upstream = { WIRING_UPSTREAM_PORT, { add_port(wiring, hub) } };
        inner = (Hub){ add_bus(wiring, upstream), WIRING_DOWNSTREAM_PORT };
        hub = &inner;
    }
    for (guint i = 0; i < branch->children->len; i++)
        add_branch(wiring, hub, branch->children->pdata[i]);
}

/* A node with no cell of its own joins the last. */
static guint cell_of(const Wiring *wiring, int host_node)
{
    guint cell = 0;
    while (cell + 1 < wiring->cells->len &&
           g_array_index(wiring->cells, WiringCell, cell).host_node != host_node)
        cell++;
    return cell;
}

static gboolean has_cell(const Wiring *wiring, const GpuTree *node)
{
    return wiring->cells->len && node->first->numa_node != PCI_UNKNOWN;
}

static void add_expander(Wiring *wiring, const GpuTree *tree, guint cell)
{
    WiringBus expander = { WIRING_EXPANDER, { WIRING_ROOT_BUS, FIRST_EXPANDER_SLOT + cell }, cell };
    Hub hub = { add_bus(wiring, expander), WIRING_ROOT_PORT };
    for (guint i = 0; i < tree->children->len; i++) {
        const GpuTree *node = tree->children->pdata[i];
        if (has_cell(wiring, node) && cell_of(wiring, node->first->numa_node) == cell)
            add_branch(wiring, &hub, node);
    }
}

static void wire_buses(Wiring *wiring, const GpuTree *tree)
{
    Hub root = { WIRING_ROOT_BUS, WIRING_ROOT_PORT };
    for (guint i = 0; i < tree->children->len; i++)
        if (!has_cell(wiring, tree->children->pdata[i]))
            add_branch(wiring, &root, tree->children->pdata[i]);

    /* The expanders take their numbers from the top, and leave the rest to the root bus. */
    guint first = wiring->buses->len;
    for (guint cell = 0; cell < wiring->cells->len; cell++)
        add_expander(wiring, tree, cell);
    for (guint i = first; i < wiring->buses->len; i++)
        g_array_index(wiring->buses, WiringBus, i).number = BUS_NUMBERS - (wiring->buses->len - i);
}

Wiring *gpu_wire(const GPtrArray *cards, const GpuGuest *guest, const GpuHost *host,
                 GpuRefusal **refusal)
{
    if (cards->len > MOST_CARDS) {
        *refusal = gpu_refusal_new("TooManyDevices", "List a smaller set under [gpu-sets].",
                                   "needs %u GPUs and switches, and a guest takes %d", cards->len,
                                   MOST_CARDS);
        return NULL;
    }
    g_autoptr(GpuTree) tree = gpu_tree_new(cards);
    g_autoptr(Wiring) wiring = wiring_new();
    wire_cells(wiring, tree, guest, host);
    wire_buses(wiring, tree);
    *refusal = wire_window(wiring, tree, guest, host);
    return *refusal ? NULL : g_steal_pointer(&wiring);
}
