/* Tests the guest topology of VMs with GPUs on synthetic hosts. */
#include "gpu/topology.h"
#include "api/quantity.h"
#include "tests/unit/gpu/synthetic_host.h"
#include "tests/unit/test.h"

static GPtrArray *random_cards(GRand *random)
{
    GPtrArray *cards = synthetic_functions();
    for (int left = g_rand_int_range(random, 1, 33); left > 0; left--) {
        unsigned low = (unsigned)g_rand_int_range(random, 0, 32);
        synthetic_gpu(cards, (GpuPosition){ low / 8, low / 4, low / 2 % 2, low, cards->len });
    }
    return cards;
}

static void check_cells(const GuestTopology *guest_topology, const GpuGuest *guest)
{
    CpuTopology topology = cpu_topology_across(guest->cores, guest_topology->cells->len);
    unsigned vcpus = 0;
    gint64 memory_kib = 0;
    for (guint i = 0; i < guest_topology->cells->len; i++) {
        const GuestCell *cell = &g_array_index(guest_topology->cells, GuestCell, i);
        g_assert_cmpuint(cell->first_vcpu, ==, vcpus);
        g_assert_cmpuint(cell->first_vcpu, <, guest->cores);
        g_assert_cmpuint(cell->vcpus % topology.cores_per_socket, ==, 0);
        g_assert_cmpint(cell->memory_kib, >=, KIB);
        vcpus += cell->vcpus;
        memory_kib += cell->memory_kib;
    }
    g_assert_cmpuint(vcpus, ==, topology.sockets * topology.cores_per_socket);
    g_assert_cmpuint(vcpus, >=, guest->cores);
    g_assert_cmpint(memory_kib, ==, guest->memory_kib);
}

static void claim_slot(GHashTable *taken, GuestPciSlot place)
{
    g_assert_cmpuint(place.slot, <, place.bus == GUEST_ROOT_BUS ? 0x1f : 32);
    g_assert_true(g_hash_table_add(
        taken, g_strdup_printf("%d %u %u", place.bus, place.slot, place.function)));
}

/* Each expander needs a bus number for itself and one for every bus below it. */
static void check_buses(const GuestTopology *guest_topology)
{
    g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    unsigned next_number = 128;
    for (guint i = 0; i < guest_topology->buses->len; i++, next_number++) {
        const GuestBus *bus = &g_array_index(guest_topology->buses, GuestBus, i);
        g_assert_cmpint(bus->guest_address.bus, <, (int)i);
        claim_slot(taken, bus->guest_address);
        if (bus->kind == GUEST_BUS_EXPANDER) {
            g_assert_cmpuint(bus->number, >=, next_number);
            next_number = bus->number;
        }
    }
    g_assert_cmpuint(next_number, <=, 256);
    for (guint i = 0; i < guest_topology->devices->len; i++)
        claim_slot(taken, g_array_index(guest_topology->devices, GuestHostdev, i).guest_address);
}

TEST(random_cards_get_unique_slots_valid_bus_numbers_and_whole_cells)
{
    g_autoptr(GRand) random = test_random();
    g_autoptr(GpuHost) host = gpu_host_new();
    for (int round = 0; round < 500; round++) {
        g_autoptr(GPtrArray) cards = random_cards(random);
        GpuGuest guest = { (unsigned)g_rand_int_range(random, 1, round % 2 ? 6 : 300),
                           g_rand_int_range(random, 1024, round % 3 ? G_MAXINT : 8192), TRUE };
        g_autoptr(GpuBlocker) blocker = NULL;
        g_autoptr(GuestTopology) guest_topology = gpu_plan_topology(cards, &guest, host, &blocker);
        g_assert_null(blocker);
        g_assert_cmpuint(guest_topology->devices->len, ==, cards->len);
        g_assert_cmpuint(guest_topology->window_bytes, >=, 128 * GIB * cards->len);
        g_assert_cmpuint(G_GUINT64_CONSTANT(1) << guest_topology->address_bits, >,
                         guest_topology->window_bytes + (guint64)guest.memory_kib * KIB);
        check_cells(guest_topology, &guest);
        check_buses(guest_topology);
    }
}

TEST(the_blocker_names_a_cpu_with_too_few_address_bits)
{
    g_autoptr(GPtrArray) cards = synthetic_functions();
    g_autoptr(GpuHost) host = gpu_host_new();
    g_autoptr(GpuBlocker) blocker = NULL;
    synthetic_gpu(cards, (GpuPosition){ 0 });
    host->cpu_address_bits = 38;
    g_assert_null(gpu_plan_topology(cards, &(GpuGuest){ 1, MIB, TRUE }, host, &blocker));
    g_assert_cmpstr(
        blocker->message, ==,
        "needs 39 address bits for its memory and a PCI window of 256Gi, and the host's "
        "CPU has 38");
}

TEST(memory_bound_by_other_guests_is_not_available)
{
    g_autoptr(GPtrArray) cards = synthetic_functions();
    g_autoptr(GpuHost) host = gpu_host_new();
    NumaNode node = { 0, g_strdup("0"), 1, .total_kib = 4 * MIB, .available_kib = 4 * MIB };
    g_array_append_val(host->nodes, node);
    synthetic_gpu(cards, (GpuPosition){ 0 });
    for (int others = 0; others < 3; others++) {
        g_autoptr(GpuBlocker) blocker = NULL;
        g_autoptr(GuestTopology) guest_topology =
            gpu_plan_topology(cards, &(GpuGuest){ 1, 2 * MIB, TRUE }, host, &blocker);
        g_assert_cmpint(g_array_index(guest_topology->cells, GuestCell, 0).binding, ==,
                        others < 2 ? BINDING_STRICT : BINDING_PREFERRED);
        gpu_host_reserve_memory(host, 0, 2 * MIB);
    }
}
