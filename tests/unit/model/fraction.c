/* Tests of the Auto core fraction algorithm. */
#include "model/fraction.h"

#include "tests/unit/test.h"

static unsigned number(const char *text)
{
    return (unsigned)strtoul(text, NULL, 10);
}

TEST(steps_and_moves_conform_to_dvp)
{
    g_autoptr(GPtrArray) rows = test_vectors("core_fraction_auto.tsv");
    for (guint i = 0; i < rows->len; i++) {
        char **row = rows->pdata[i];
        g_autofree char *text =
            g_strdup_printf("{'coreFractions': [%s]}", row[1] + (*row[1] == '-'));
        g_autoptr(SizingPolicy) policy = g_new0(SizingPolicy, 1);
        test_read(policy, text);
        FractionSteps steps = fraction_steps(policy);

        g_autoptr(GString) listed = g_string_new(steps.count ? "" : "-");
        for (unsigned j = 0; j < steps.count; j++)
            g_string_append_printf(listed, "%s%u", j ? "," : "", steps.percent[j]);
        g_assert_cmpstr(listed->str, ==, row[2]);
        if (g_str_equal(row[3], "no"))
            continue;

        CpuNeed need = { number(row[6]), number(row[7]), number(row[8]) };
        g_assert_cmpuint(fraction_start(&steps), ==, number(row[4]));
        g_assert_cmpuint(fraction_next(&steps, number(row[0]), number(row[5]), need), ==,
                         number(row[9]));
    }
}

static unsigned add_samples(CpuSamples *samples, unsigned percent, unsigned millicpu,
                            unsigned times)
{
    FractionSteps steps = fraction_steps(NULL);
    for (unsigned i = 0; i < times; i++) {
        cpu_samples_add(samples, millicpu);
        percent = fraction_next(&steps, 1, percent, cpu_samples_need(samples));
    }
    return percent;
}

TEST(the_fraction_rises_quickly_and_falls_slowly)
{
    CpuSamples samples = { 0 };
    g_assert_cmpuint(add_samples(&samples, 10, 500, CPU_SAMPLES_TO_RISE - 1), ==, 10);
    g_assert_cmpuint(add_samples(&samples, 10, 500, 1), ==, 60);
    g_assert_cmpuint(add_samples(&samples, 60, 20, CPU_SAMPLES_TO_FALL - 1), ==, 60);
    g_assert_cmpuint(add_samples(&samples, 60, 20, 1), ==, 5);
}

TEST(a_noisy_load_does_not_cause_oscillation)
{
    g_autoptr(GRand) random = test_random();
    for (unsigned load = 50; load < 1000; load += 10) {
        CpuSamples samples = { 0 };
        unsigned percent = 10, moves = 0;
        for (int i = 0; i < 500; i++) {
            unsigned noisy = load * (unsigned)g_rand_int_range(random, 90, 111) / 100;
            unsigned next = add_samples(&samples, percent, noisy, 1);
            moves += next != percent;
            percent = next;
        }
        g_assert_cmpuint(moves, <=, 2);
    }
}
