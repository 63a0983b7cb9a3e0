/* Tests GPU reservations against a brute-force check. */
#include "cluster/node/gpu_reservations.h"
#include "tests/unit/test.h"

enum {
    CLASSES = 4,
    DEVICES = 6,
};

static const char *const names[] = { "a", "b", "c", "d", "e", "f" };

/* Checks Hall's condition: no set of classes has more reservations than devices. */
static gboolean is_satisfiable(const unsigned *devices, const unsigned *reserved)
{
    for (unsigned set = 1; set < 1U << CLASSES; set++) {
        unsigned reachable = 0, wanted = 0;
        for (unsigned each = 0; each < CLASSES; each++)
            if (set >> each & 1) {
                reachable |= devices[each];
                wanted += reserved[each];
            }
        if (wanted > (unsigned)__builtin_popcount(reachable))
            return FALSE;
    }
    return TRUE;
}

static unsigned count_capacity(const unsigned *devices, unsigned *reserved, unsigned class)
{
    unsigned before = reserved[class];
    do
        reserved[class]++;
    while (is_satisfiable(devices, reserved));
    unsigned spare = reserved[class] - before - 1;
    reserved[class] = before;
    return spare;
}

TEST(a_reservation_succeeds_exactly_when_all_can_be_satisfied)
{
    g_autoptr(GRand) random = test_random();
    for (int round = 0; round < 500; round++) {
        g_autoptr(GpuReservations) reservations = gpu_reservations_new();
        unsigned devices[CLASSES], reserved[CLASSES] = { 0 }, all = 0, total_reserved = 0;
        for (unsigned class = 0; class < CLASSES; class ++) {
            devices[class] = (unsigned)g_rand_int_range(random, 0, 1 << DEVICES);
            all |= devices[class];
            for (unsigned device = 0; device < DEVICES; device++)
                if (devices[class] >> device & 1)
                    gpu_reservations_add_device(reservations, names[class], names[device]);
        }
        for (int step = 0; step < 2 * DEVICES; step++) {
            unsigned class = (unsigned)g_rand_int_range(random, 0, CLASSES);
            unsigned spare = count_capacity(devices, reserved, class);
            g_assert_cmpuint(gpu_reservations_count_free(reservations, names[class]), ==, spare);
            g_assert_cmpint(gpu_reservations_add(reservations, names[class]), ==, spare > 0);
            reserved[class] += spare > 0;
            total_reserved += spare > 0;
            g_assert_cmpuint(gpu_reservations_count_free(reservations, NULL), ==,
                             __builtin_popcount(all) - total_reserved);
        }
    }
}
