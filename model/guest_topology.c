#include "model/guest_topology.h"

#include "base/text.h"

static void cell_clear(gpointer cell)
{
    g_free(((GuestCell *)cell)->host_cpus);
}

GuestTopology *guest_topology_new(void)
{
    GuestTopology *guest_topology = g_new0(GuestTopology, 1);
    guest_topology->cells = g_array_new(FALSE, FALSE, sizeof(GuestCell));
    guest_topology->buses = g_array_new(FALSE, FALSE, sizeof(GuestBus));
    guest_topology->devices = g_array_new(FALSE, FALSE, sizeof(GuestHostdev));
    guest_topology->warnings = g_ptr_array_new_null_terminated(0, g_free, TRUE);
    g_array_set_clear_func(guest_topology->cells, cell_clear);
    return guest_topology;
}

void guest_topology_free(GuestTopology *guest_topology)
{
    g_array_unref(guest_topology->cells);
    g_array_unref(guest_topology->buses);
    g_array_unref(guest_topology->devices);
    g_ptr_array_unref(guest_topology->warnings);
    g_free(guest_topology);
}

const char *memory_binding_name(MemoryBinding binding)
{
    static const char *const names[] = { "strict", "preferred", NULL };
    return names[binding];
}

char *pci_address_format(PciAddress address)
{
    return g_strdup_printf("%04x:%02x:%02x.%x", address.domain, address.bus, address.slot,
                           address.function);
}

gboolean pci_address_parse(const char *text, PciAddress *address)
{
    if (!text_matches(text, "^(?i)[0-9a-f]{4,8}:[0-9a-f]{2}:[01][0-9a-f]\\.[0-7]$"))
        return FALSE;
    unsigned *parts[] = { &address->domain, &address->bus, &address->slot, &address->function };
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        char *end = NULL;
        *parts[i] = (unsigned)g_ascii_strtoull(text, &end, 16);
        text = end + 1;
    }
    return TRUE;
}
