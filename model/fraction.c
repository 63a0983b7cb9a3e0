#include "model/fraction.h"

enum {
    START_PERCENT = 10,
    TARGET_MARGIN_PERCENT = 115,
    UPPER_MARGIN_PERCENT = 150,
};

FractionSteps fraction_steps(const SizingPolicy *policy)
{
    const IntegerList *allowed = &OR_EMPTY(policy)->core_fractions;
    if (!allowed->len)
        return (FractionSteps){ 12, { 5, 10, 15, 20, 30, 40, 50, 60, 70, 80, 90, 99 } };

    gboolean listed[101] = { FALSE };
    list_foreach (fraction, allowed)
        listed[CLAMP(*fraction, 0, 100)] = TRUE;

    FractionSteps steps = { 0 };
    for (unsigned percent = 1; percent < 100; percent++)
        if (listed[percent])
            steps.percent[steps.count++] = percent;
    return steps;
}

gboolean fraction_is_step(const FractionSteps *steps, unsigned percent)
{
    for (unsigned i = 0; i < steps->count; i++)
        if (steps->percent[i] == percent)
            return TRUE;
    return FALSE;
}

unsigned fraction_start(const FractionSteps *steps)
{
    int nearest = 100;
    for (unsigned i = 0; i < steps->count; i++)
        if (abs((int)steps->percent[i] - START_PERCENT) < abs(nearest - START_PERCENT))
            nearest = (int)steps->percent[i];
    return (unsigned)nearest;
}

unsigned fraction_next(const FractionSteps *steps, unsigned cores, unsigned current, CpuNeed need)
{
    unsigned guarantee = cores * current * 10;
    if (!steps->count || (guarantee >= need.lower && (!need.upper || guarantee <= need.upper)))
        return current;

    unsigned i = 0;
    while (i + 1 < steps->count && cores * steps->percent[i] * 10 < need.target)
        i++;
    return steps->percent[i];
}

void cpu_samples_add(CpuSamples *samples, unsigned millicpu)
{
    memmove(samples->millicpu + 1, samples->millicpu, sizeof samples->millicpu - sizeof millicpu);
    samples->millicpu[0] = millicpu;
    samples->count = MIN(samples->count + 1, CPU_SAMPLES_TO_FALL);
}

CpuNeed cpu_samples_need(const CpuSamples *samples)
{
    unsigned sustained = G_MAXUINT, peak = 0;
    for (unsigned i = 0; i < CPU_SAMPLES_TO_RISE; i++)
        sustained = MIN(sustained, samples->millicpu[i]);
    for (unsigned i = 0; i < samples->count; i++)
        peak = MAX(peak, samples->millicpu[i]);

    return (CpuNeed){
        .target = peak * TARGET_MARGIN_PERCENT / 100,
        .lower = sustained,
        .upper = samples->count < CPU_SAMPLES_TO_FALL ? 0 : peak * UPPER_MARGIN_PERCENT / 100 + 1,
    };
}
