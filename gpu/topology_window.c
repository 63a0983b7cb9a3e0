/* Sizes the guest's PCI windows so that all BARs fit when they are laid out as OVMF does it. */
#include "api/quantity.h"
#include "gpu/topology.h"

#define MIN_BRIDGE_BYTES ((guint64)MIB)
/* OVMF's default. */
#define MIN_WINDOW_BYTES (32 * (guint64)GIB)
/* OVMF ignores a larger setting. */
#define MAX_WINDOW_BYTES (16384 * (guint64)GIB)
/* The space that SeaBIOS and OVMF have below 4 GiB, less that of the VM's standard devices. */
#define LOW_WINDOW_BYTES (896 * (guint64)MIB)
/* AMD's IOMMU cannot map the 12 GiB below 1 TiB. If a guest's address space would reach that range,
 * QEMU moves its memory above it. */
#define HYPERTRANSPORT_START (1012 * (guint64)GIB)
#define HYPERTRANSPORT_END (1024 * (guint64)GIB)
/* More than any CPU can address. Clamping to it keeps the sums from overflowing. */
#define MAX_BYTES (G_GUINT64_CONSTANT(1) << 53)

/* Each port takes 4 KiB of I/O space, and the guest has enough for nine ports. */
enum {
    /* The VM's standard ports use five of the nine, unless their I/O reservation is disabled. */
    MAX_CARDS_WITH_IO = 4,
    /* SeaBIOS still assigns space to each card with an I/O BAR, and halts when it runs out. */
    MAX_IO_CARDS_UNDER_BIOS = 9,
};

typedef struct {
    guint64 bytes;
    guint64 alignment;
} Span;

static guint64 round_up_to_power_of_two(guint64 value)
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
        guint64 bytes = round_up_to_power_of_two(MIN(function->bars[i].bytes, MAX_BYTES));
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

/* A bridge window is aligned to its largest BAR, so BARs of 128 GiB and 32 MiB take 256 GiB. */
static Span measure(const GpuTree *branch, BarKind kind)
{
    Span span = branch->kind == TREE_DEVICE ? measure_card(branch->first, kind)
                                            : (Span){ 0, MIN_BRIDGE_BYTES };
    for (guint i = 0; i < branch->children->len; i++) {
        Span below = measure(branch->children->pdata[i], kind);
        span = (Span){ MIN(span.bytes + below.bytes, MAX_BYTES),
                       MAX(span.alignment, below.alignment) };
    }
    /* An empty port reserves some space for hotplug. */
    span.bytes = align(MAX(span.bytes, 2 * MIN_BRIDGE_BYTES), span.alignment);
    return span;
}

/* The window is aligned to its own size, and lies above guest memory. */
static guint64 window_end(guint64 memory_bytes, guint64 window_bytes)
{
    return align(memory_bytes, window_bytes) + window_bytes;
}

static unsigned min_iommu_bits(const GpuTree *branch)
{
    unsigned bits =
        branch->kind == TREE_DEVICE && branch->first->iommu_bits ? branch->first->iommu_bits : 64;
    for (guint i = 0; i < branch->children->len; i++)
        bits = MIN(bits, min_iommu_bits(branch->children->pdata[i]));
    return bits;
}

static GpuBlocker *check_low_window(guint64 mem32_bytes, guint64 mem64_bytes, gboolean efi)
{
    g_autofree char *limit = quantity_format((gint64)LOW_WINDOW_BYTES);
    g_autofree char *mem32 = quantity_format((gint64)mem32_bytes);
    guint64 all_bytes = mem32_bytes + mem64_bytes;
    g_autofree char *all =
        quantity_format((gint64)(all_bytes > 8 * GIB ? align(all_bytes, GIB) : all_bytes));
    if (mem32_bytes > LOW_WINDOW_BYTES)
        return gpu_request_blocker_new(REASON_PCI_WINDOW_UNREACHABLE, "Ask for fewer GPUs.",
                                       "needs %s for its GPUs' 32-bit BARs, and a guest has %s",
                                       mem32, limit);
    if (!efi && all_bytes > LOW_WINDOW_BYTES)
        return gpu_request_blocker_new(
            REASON_PCI_WINDOW_UNREACHABLE, "Set bootloader to EFI.",
            "needs %s for its GPUs' BARs, and BIOS boot reaches only %s, below 4 GiB", all, limit);
    return NULL;
}

/* PCIe devices must work without their I/O BARs, so a VM with many cards gets no I/O space. */
static GpuBlocker *plan_io_space(GuestTopology *guest_topology, const GpuTree *tree, gboolean efi)
{
    g_autoptr(GPtrArray) cards = gpu_tree_leaves(tree);
    unsigned with_io = 0;
    for (guint i = 0; i < cards->len; i++)
        with_io += measure_card(((GpuTree *)cards->pdata[i])->first, BAR_IO).bytes > 0;
    guest_topology->without_io = cards->len > MAX_CARDS_WITH_IO;
    if (efi || with_io <= MAX_IO_CARDS_UNDER_BIOS)
        return NULL;
    return gpu_request_blocker_new(REASON_PCI_WINDOW_UNREACHABLE, "Set bootloader to EFI.",
                                   "needs I/O ports for %u cards, and BIOS boot has them for %d",
                                   with_io, MAX_IO_CARDS_UNDER_BIOS);
}

static GpuBlocker *check_address_bits(const GuestTopology *guest_topology, const char *component,
                                      unsigned bits)
{
    g_autofree char *window = quantity_format((gint64)guest_topology->window_bytes);
    if (guest_topology->address_bits <= bits)
        return NULL;
    return gpu_request_blocker_new(
        REASON_PCI_WINDOW_UNREACHABLE,
        "Ask for fewer GPUs or less memory, or shrink a resizable BAR on the host.",
        "needs %u address bits for its memory and a PCI window of %s, and "
        "the host's %s has %u",
        guest_topology->address_bits, window, component, bits);
}

GpuBlocker *topology_plan_window(GuestTopology *guest_topology, const GpuTree *tree,
                                 const GpuGuest *guest, const GpuHost *host)
{
    Span mem64 = measure(tree, BAR_MEM64_PREFETCH);
    GpuBlocker *blocker = check_low_window(measure(tree, BAR_MEM32).bytes, mem64.bytes, guest->efi);
    if (!blocker)
        blocker = plan_io_space(guest_topology, tree, guest->efi);
    if (blocker)
        return blocker;

    /* The VM's standard devices come first, and shift the rest by one alignment unit. */
    guint64 needed_bytes = mem64.bytes + MAX(mem64.alignment, (guint64)GIB);
    guint64 window_bytes = round_up_to_power_of_two(MAX(needed_bytes, MIN_WINDOW_BYTES));
    if (window_bytes > MAX_WINDOW_BYTES)
        return gpu_request_blocker_new(
            REASON_PCI_WINDOW_UNREACHABLE, "Ask for fewer GPUs.",
            "needs a PCI window of more than the 16Ti that the firmware supports");
    guint64 memory_bytes = MIN((guint64)guest->memory_kib * KIB, MAX_BYTES);
    guint64 end = window_end(4 * (guint64)GIB + memory_bytes, window_bytes);
    if (end > HYPERTRANSPORT_START)
        end = window_end(HYPERTRANSPORT_END + memory_bytes, window_bytes);
    guest_topology->window_bytes = window_bytes;
    guest_topology->address_bits = g_bit_storage(end - 1);

    blocker = check_address_bits(guest_topology, "IOMMU", min_iommu_bits(tree));
    return blocker ? blocker : check_address_bits(guest_topology, "CPU", host->cpu_address_bits);
}
