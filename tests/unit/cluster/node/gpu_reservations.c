#include "cluster/node/gpu_reservations.h"
#include "tests/unit/test.h"

enum {
    CLASSES = 4,
    DEVICES = 6,
};

static const char *const names[] = { "a", "b", "c", "d", "e", "f" };

/* Hall's condition: no set of classes is promised more than it has devices. */
static gboolean can_be_kept(const unsigned *devices, const unsigned *promised)
{
    for (unsigned set = 1; set < 1U << CLASSES; set++) {
        unsigned reach = 0, wanted = 0;
        for (unsigned each = 0; each < CLASSES; each++)
            if (set >> each & 1) {
                reach |= devices[each];
                wanted += promised[each];
            }
        if (wanted > (unsigned)__builtin_popcount(reach))
            return FALSE;
    }
    return TRUE;
}

static unsigned count_spare(const unsigned *devices, unsigned *promised, unsigned class)
{
    unsigned before = promised[class];
    do
        promised[class]++;
    while (can_be_kept(devices, promised));
    unsigned spare = promised[class] - before - 1;
    promised[class] = before;
    return spare;
}

TEST(a_promise_is_made_exactly_when_all_can_be_kept)
{
    g_autoptr(GRand) random = test_random();
    for (int round = 0; round < 500; round++) {
        g_autoptr(GpuReservations) ledger = gpu_reservations_new();
        unsigned devices[CLASSES], promised[CLASSES] = { 0 }, all = 0, made = 0;
        for (unsigned class = 0; class < CLASSES; class ++) {
            devices[class] = (unsigned)g_rand_int_range(random, 0, 1 << DEVICES);
            all |= devices[class];
            for (unsigned device = 0; device < DEVICES; device++)
                if (devices[class] >> device & 1)
                    gpu_reservations_add_device(ledger, names[class], names[device]);
        }
        for (int step = 0; step < 2 * DEVICES; step++) {
            unsigned class = (unsigned)g_rand_int_range(random, 0, CLASSES);
            unsigned spare = count_spare(devices, promised, class);
            g_assert_cmpuint(gpu_reservations_count_free(ledger, names[class]), ==, spare);
            g_assert_cmpint(gpu_reservations_add(ledger, names[class]), ==, spare > 0);
            promised[class] += spare > 0;
            made += spare > 0;
            g_assert_cmpuint(gpu_reservations_count_free(ledger, NULL), ==,
                             __builtin_popcount(all) - made);
        }
    }
}
