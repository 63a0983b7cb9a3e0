#pragma once

#include "base/json.h"

#define FRACTION_AUTO "Auto"

/* The percentages that Auto moves between, rising. It needs two or more. */
typedef struct {
    unsigned count;
    unsigned percent[99];
} FractionSteps;

/* In thousandths of a core. A bound of 0 is none. */
typedef struct {
    unsigned target;
    unsigned lower;
    unsigned upper;
} CpuNeed;

/* `policy` is a sizing policy, or NULL. */
FractionSteps fraction_steps(const json_t *policy);
gboolean fraction_is_step(const FractionSteps *steps, unsigned percent);
unsigned fraction_start(const FractionSteps *steps);

/* Stays while the guarantee is within the bounds, and else takes the least that covers the target.
 */
unsigned fraction_next(const FractionSteps *steps, unsigned cores, unsigned current, CpuNeed need);

enum {
    CPU_SAMPLES_TO_RISE = 3,
    CPU_SAMPLES_TO_FALL = 30,
};

/* The latest measures of what a guest used and waited for, newest first. Zeroed, it is empty. */
typedef struct {
    unsigned count;
    unsigned millicpu[CPU_SAMPLES_TO_FALL];
} CpuSamples;

void cpu_samples_add(CpuSamples *samples, unsigned millicpu);

/* A short burst raises nothing, and only a long calm lowers. */
CpuNeed cpu_samples_need(const CpuSamples *samples);
