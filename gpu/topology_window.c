/* Room in the guest's address space for the BARs, placed as OVMF places them. */

#include "api/quantity.h"
#include "gpu/topology.h"

#define MIN_BRIDGE_BYTES ((guint64)MIB)
/* OVMF's own choice. */
#define MIN_WINDOW_BYTES (32 * (guint64)GIB)
/* OVMF ignores a larger setting. */
#define MAX_WINDOW_BYTES (16384 * (guint64)GIB)
/* What both firmwares have below 4 GiB, less the machine's own devices. */
#define LOW_WINDOW_BYTES (896 * (guint64)MIB)
/* AMD's IOMMU cannot map the 12 GiB below 1 TiB, so QEMU moves the memory above them in a guest
 * that reaches so far. */
#define HYPERTRANSPORT_START (1012 * (guint64)GIB)
#define HYPERTRANSPORT_END (1024 * (guint64)GIB)
/* No CPU addresses more. It keeps the sums from overflowing. */
#define MAX_BYTES (G_GUINT64_CONSTANT(1) << 53)

/* A port takes 4 KiB of I/O space, and there is enough for nine. */
enum {
    /* The machine's own ports take five, unless they are told to pass on none. */
    MAX_CARDS_WITH_IO = 4,
    /* SeaBIOS gives it to each card that has an I/O BAR regardless, and halts when it runs out. */
    MAX_IO_CARDS_UNDER_BIOS = 9,
};

typedef struct {
    guint64 bytes;
    guint64 alignment;
} Span;

static guint64 power_of_two_from(guint64 value)
{
    return G_GUINT64_CONSTANT(1) << g_bit_storage(value - 1);
}

static guint64 align(guint64 value, guint64 alignment)
{
    return (value + alignment - 1) / alignment * alignment;
}

static void add_bars(Span *span, const PciFunction *function, BarKind kind)
{
    for (size_t i = 0; i < PCI_BAR_COUNT; i++) {
        if (function->bars[i].kind != kind)
            continue;
        guint64 bytes = power_of_two_from(MIN(function->bars[i].bytes, MAX_BYTES));
        *span = (Span){ span->bytes + bytes, MAX(span->alignment, bytes) };
    }
}

static Span measure_card(const PciFunction *card, BarKind kind)
{
    Span span = { 0, MIN_BRIDGE_BYTES };
    add_bars(&span, card, kind);
    for (guint i = 0; i < card->companions->len; i++)
        add_bars(&span, card->companions->pdata[i], kind);
    return span;
}

/* A bridge is aligned as its largest BAR is, so a port with 128 GiB and 32 MiB takes up 256 GiB. */
static Span measure(const GpuTree *branch, BarKind kind)
{
    Span span = branch->kind == TREE_DEVICE ? measure_card(branch->first, kind)
                                            : (Span){ 0, MIN_BRIDGE_BYTES };
    for (guint i = 0; i < branch->children->len; i++) {
        Span below = measure(branch->children->pdata[i], kind);
        span = (Span){ MIN(span.bytes + below.bytes, MAX_BYTES),
                       MAX(span.alignment, below.alignment) };
    }
    /* An empty port keeps some room for a card that is plugged in later. */
    span.bytes = align(MAX(span.bytes, 2 * MIN_BRIDGE_BYTES), span.alignment);
    return span;
}

/* The window is aligned to its own size, and lies above the memory. */
static guint64 window_end(guint64 memory_bytes, guint64 window_bytes)
{
    return align(memory_bytes, window_bytes) + window_bytes;
}

static unsigned narrowest_iommu_bits(const GpuTree *branch)
{
    unsigned bits =
        branch->kind == TREE_DEVICE && branch->first->iommu_bits ? branch->first->iommu_bits : 64;
    for (guint i = 0; i < branch->children->len; i++)
        bits = MIN(bits, narrowest_iommu_bits(branch->children->pdata[i]));
    return bits;
}

static GpuBlocker *check_low_window(guint64 narrow_bytes, guint64 wide_bytes, gboolean efi)
{
    g_autofree char *limit = quantity_format((gint64)LOW_WINDOW_BYTES);
    g_autofree char *narrow = quantity_format((gint64)narrow_bytes);
    guint64 all_bytes = narrow_bytes + wide_bytes;
    g_autofree char *all =
        quantity_format((gint64)(all_bytes > 8 * GIB ? align(all_bytes, GIB) : all_bytes));
    if (narrow_bytes > LOW_WINDOW_BYTES)
        return gpu_blocker_new("PCIWindowUnreachable", "Ask for fewer GPUs.",
                               "needs %s for its GPUs' 32-bit BARs, and a guest has %s", narrow,
                               limit);
    if (!efi && all_bytes > LOW_WINDOW_BYTES)
        return gpu_blocker_new(
            "PCIWindowUnreachable", "Set bootloader to EFI.",
            "needs %s for its GPUs' BARs, and BIOS boot reaches only %s, below 4 GiB", all, limit);
    return NULL;
}

/* A PCI Express device must work without its I/O BARs, so many cards do without. */
static GpuBlocker *share_io_space(GuestTopology *guest_topology, const GpuTree *tree, gboolean efi)
{
    g_autoptr(GPtrArray) cards = gpu_tree_leaves(tree);
    unsigned with_io = 0;
    for (guint i = 0; i < cards->len; i++)
        with_io += measure_card(((GpuTree *)cards->pdata[i])->first, BAR_IO).bytes > 0;
    guest_topology->without_io = cards->len > MAX_CARDS_WITH_IO;
    if (efi || with_io <= MAX_IO_CARDS_UNDER_BIOS)
        return NULL;
    return gpu_blocker_new("PCIWindowUnreachable", "Set bootloader to EFI.",
                           "needs I/O ports for %u cards, and BIOS boot has them for %d", with_io,
                           MAX_IO_CARDS_UNDER_BIOS);
}

static GpuBlocker *check_reach(const GuestTopology *guest_topology, const char *part, unsigned bits)
{
    g_autofree char *window = quantity_format((gint64)guest_topology->window_bytes);
    if (guest_topology->address_bits <= bits)
        return NULL;
    return gpu_blocker_new(
        "PCIWindowUnreachable",
        "Ask for fewer GPUs or less memory, or shrink a resizable BAR on the host.",
        "needs %u address bits for its memory and a PCI window of %s, and "
        "the host's %s has %u",
        guest_topology->address_bits, window, part, bits);
}

GpuBlocker *topology_plan_window(GuestTopology *guest_topology, const GpuTree *tree,
                                 const GpuGuest *guest, const GpuHost *host)
{
    Span wide = measure(tree, BAR_MEM64_PREFETCH);
    GpuBlocker *blocker = check_low_window(measure(tree, BAR_MEM32).bytes, wide.bytes, guest->efi);
    if (!blocker)
        blocker = share_io_space(guest_topology, tree, guest->efi);
    if (blocker)
        return blocker;

    /* The machine's own devices come first, and push the rest on by one alignment. */
    guint64 needed_bytes = wide.bytes + MAX(wide.alignment, (guint64)GIB);
    guint64 window_bytes = power_of_two_from(MAX(needed_bytes, MIN_WINDOW_BYTES));
    if (window_bytes > MAX_WINDOW_BYTES)
        return gpu_blocker_new("PCIWindowUnreachable", "Ask for fewer GPUs.",
                               "needs a PCI window of more than the 16Ti that the firmware takes");
    guint64 memory_bytes = MIN((guint64)guest->memory_kib * KIB, MAX_BYTES);
    guint64 end = window_end(4 * (guint64)GIB + memory_bytes, window_bytes);
    if (end > HYPERTRANSPORT_START)
        end = window_end(HYPERTRANSPORT_END + memory_bytes, window_bytes);
    guest_topology->window_bytes = window_bytes;
    guest_topology->address_bits = g_bit_storage(end - 1);

    blocker = check_reach(guest_topology, "IOMMU", narrowest_iommu_bits(tree));
    return blocker ? blocker : check_reach(guest_topology, "CPU", host->cpu_address_bits);
}
