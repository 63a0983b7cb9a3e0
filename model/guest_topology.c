#include "model/guest_topology.h"

#include "base/text.h"

static void cell_clear(gpointer cell)
{
    g_free(((WiringCell *)cell)->host_cpus);
}

Wiring *wiring_new(void)
{
    Wiring *wiring = g_new0(Wiring, 1);
    wiring->cells = g_array_new(FALSE, FALSE, sizeof(WiringCell));
    wiring->buses = g_array_new(FALSE, FALSE, sizeof(WiringBus));
    wiring->devices = g_array_new(FALSE, FALSE, sizeof(WiringDevice));
    wiring->compromises = g_ptr_array_new_null_terminated(0, g_free, TRUE);
    g_array_set_clear_func(wiring->cells, cell_clear);
    return wiring;
}

void wiring_free(Wiring *wiring)
{
    g_array_unref(wiring->cells);
    g_array_unref(wiring->buses);
    g_array_unref(wiring->devices);
    g_ptr_array_unref(wiring->compromises);
    g_free(wiring);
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
