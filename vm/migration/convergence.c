#include "vm/migration/convergence.h"

#include "api/quantity.h"

enum {
    LEAP_FACTOR = 8,
};

ConvergenceMonitor convergence_begin(ConvergenceLimits limits, gint64 size_bytes, gint64 now_us)
{
    return (ConvergenceMonitor){
        limits, now_us, now_us, now_us, size_bytes, 0, { 0, G_MAXINT64, G_MAXINT64 }
    };
}

/* Memory is sent after the disks, and has 0 left until then. */
static gboolean lower(gint64 *min, gint64 left)
{
    gboolean is_lower = left > 0 && left < *min;
    if (is_lower)
        *min = left;
    return is_lower;
}

void convergence_add_sample(ConvergenceMonitor *pace, ConvergenceSample sample, gint64 now_us)
{
    ConvergenceSample *best = &pace->best;
    /* Disks join the count one after another, each with a leap that is not the guest's doing. */
    if (sample.disk_left_bytes - pace->last_disk_left_bytes >
            LEAP_FACTOR * (sample.sent_bytes - best->sent_bytes) &&
        best->disk_left_bytes != G_MAXINT64)
        best->disk_left_bytes = sample.disk_left_bytes;
    pace->last_disk_left_bytes = sample.disk_left_bytes;
    gboolean has_gained = lower(&best->memory_left_bytes, sample.memory_left_bytes);
    has_gained |= lower(&best->disk_left_bytes, sample.disk_left_bytes);
    if (has_gained || sample.throttle_percent > best->throttle_percent)
        pace->gained_us = now_us;
    if (has_gained || sample.sent_bytes != best->sent_bytes)
        pace->flowed_us = now_us;
    best->sent_bytes = sample.sent_bytes;
    best->throttle_percent = MAX(best->throttle_percent, sample.throttle_percent);
}

gint64 convergence_deadline_s(const ConvergenceMonitor *pace)
{
    return pace->limits.s_per_gib * (quantity_round_up(pace->size_bytes, GIB) / GIB);
}

ConvergenceStatus convergence_check(const ConvergenceMonitor *pace, gint64 now_us)
{
    if ((now_us - pace->flowed_us) / G_USEC_PER_SEC >= pace->limits.silence_s)
        return CONVERGENCE_NO_TRAFFIC;
    /* Counted only while bytes flow, so that a cut link is not blamed on the guest. */
    if ((pace->flowed_us - pace->gained_us) / G_USEC_PER_SEC >= pace->limits.stall_s)
        return CONVERGENCE_STALLED;
    return (now_us - pace->started_us) / G_USEC_PER_SEC >= convergence_deadline_s(pace)
               ? CONVERGENCE_TIMED_OUT
               : CONVERGENCE_OK;
}
