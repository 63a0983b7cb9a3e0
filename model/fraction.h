/* The algorithm behind `coreFraction: Auto`, which adjusts a VM's guaranteed share of its cores to
 * its measured CPU demand. */
#pragma once

#include "api/typed.h"

#define FRACTION_AUTO "Auto"

/* The percentages that Auto chooses from, in ascending order. Auto needs at least two. */
typedef struct {
    unsigned count;
    unsigned percent[99];
} FractionSteps;

/* The CPU guarantee that a guest needs, in thousandths of a core. A bound of 0 means unbounded. */
typedef struct {
    unsigned target;
    unsigned lower;
    unsigned upper;
} CpuNeed;

/* `policy` may be NULL. */
FractionSteps fraction_steps(const SizingPolicy *policy);
gboolean fraction_is_step(const FractionSteps *steps, unsigned percent);
unsigned fraction_start(const FractionSteps *steps);

/* Returns `current` if its guarantee is within the bounds, and otherwise the smallest step that
 * covers the target, or the largest step if none does. */
unsigned fraction_next(const FractionSteps *steps, unsigned cores, unsigned current, CpuNeed need);

enum {
    CPU_SAMPLES_TO_RISE = 3,
    CPU_SAMPLES_TO_FALL = 30,
};

/* Recent samples of a guest's CPU demand (time used plus time waited), newest first. A zeroed
 * struct is empty. */
typedef struct {
    unsigned count;
    unsigned millicpu[CPU_SAMPLES_TO_FALL];
} CpuSamples;

void cpu_samples_add(CpuSamples *samples, unsigned millicpu);

/* Computes bounds such that a short burst does not raise the fraction, and only a long period of
 * low demand lowers it. */
CpuNeed cpu_samples_need(const CpuSamples *samples);
