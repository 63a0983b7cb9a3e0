/* Tests the choice of VMs to preempt. */
#include "agent/host/victims.h"

#include "tests/unit/test.h"

#define AT(array, i) g_array_index(array, PreemptionCandidate, i)

static unsigned chosen_bits(const GArray *candidates)
{
    unsigned bits = 0;
    for (guint i = 0; i < candidates->len; i++)
        bits |= (unsigned)AT(candidates, i).chosen << i;
    return bits;
}

/* In these tests, a candidate's `machine` is the number of suitable GPUs that it holds. */
static unsigned count_suitable_gpus(const GArray *candidates, unsigned bits)
{
    unsigned count = 0;
    for (guint i = 0; i < candidates->len; i++)
        count += bits >> i & 1 ? GPOINTER_TO_UINT(AT(candidates, i).machine) : 0;
    return count;
}

static gboolean gpus_suffice(const GArray *candidates, gpointer needed)
{
    return count_suitable_gpus(candidates, chosen_bits(candidates)) >= GPOINTER_TO_UINT(needed);
}

/* Ranks a set by VMs stopped, then by their highest priority. G_MAXUINT if the set is not enough.
 */
static unsigned cost_of(const GArray *candidates, const Shortfall *shortfall, unsigned bits)
{
    ResourceList lack = shortfall->resources;
    unsigned stopped = 0, highest = 0;
    for (guint i = 0; i < candidates->len; i++) {
        if (!(bits >> i & 1))
            continue;
        lack = resources_shortfall(lack, AT(candidates, i).frees);
        stopped += !AT(candidates, i).is_down;
        highest =
            MAX(highest, AT(candidates, i).is_down ? 0 : (unsigned)AT(candidates, i).priority);
    }
    return resources_are_zero(lack) && count_suitable_gpus(candidates, bits) >= shortfall->gpus
               ? stopped * 100 + highest
               : G_MAXUINT;
}

TEST(the_choice_is_as_good_as_brute_force)
{
    g_autoptr(GRand) random = test_random();
    for (int round = 0; round < 3000; round++) {
        g_autoptr(GArray) candidates = g_array_new(FALSE, FALSE, sizeof(PreemptionCandidate));
        for (int i = g_rand_int_range(random, 0, 9); i > 0; i--) {
            int gpus = g_rand_int_range(random, 0, 3);
            PreemptionCandidate candidate = {
                .machine = GINT_TO_POINTER(g_rand_int_range(random, 0, gpus + 1)),
                .priority = g_rand_int_range(random, 1, 5),
                .frees = { { g_rand_int_range(random, 0, 9), g_rand_int_range(random, 0, 9) } },
                .gpus = (unsigned)gpus,
                .is_down = g_rand_int_range(random, 0, 6) == 0,
            };
            g_array_append_val(candidates, candidate);
        }
        unsigned gpus = (unsigned)g_rand_int_range(random, 0, 3);
        Shortfall shortfall = {
            { { g_rand_int_range(random, 0, 20), g_rand_int_range(random, 0, 20) } },
            gpus,
            gpus_suffice,
            GUINT_TO_POINTER(gpus),
        };

        gboolean found = victims_choose(candidates, &shortfall);
        unsigned best = G_MAXUINT, chosen = chosen_bits(candidates);
        for (unsigned bits = 0; bits < 1U << candidates->len; bits++)
            best = MIN(best, cost_of(candidates, &shortfall, bits));
        g_assert_cmpint(found, ==, best != G_MAXUINT);
        g_assert_cmpuint(found ? cost_of(candidates, &shortfall, chosen) : chosen, ==,
                         found ? best : 0);
        for (guint i = 0; i < candidates->len; i++)
            if (chosen >> i & 1)
                g_assert_cmpuint(cost_of(candidates, &shortfall, chosen & ~(1U << i)), ==,
                                 G_MAXUINT);
    }
}

TEST(a_search_that_hits_its_limit_chooses_no_unneeded_vm)
{
    g_autoptr(GArray) candidates = g_array_new(FALSE, FALSE, sizeof(PreemptionCandidate));
    for (int i = 0; i < 1000; i++) {
        PreemptionCandidate candidate = { .priority = i, .frees = { { i % 2, 1 - i % 2 } } };
        g_array_append_val(candidates, candidate);
    }
    g_assert_true(victims_choose(candidates, &(Shortfall){ { { 100, 100 } } }));
    for (guint i = 0; i < candidates->len; i++)
        g_assert_cmpint(AT(candidates, i).chosen, ==, i < 200);
}
