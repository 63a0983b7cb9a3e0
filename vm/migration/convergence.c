#include "vm/migration/convergence.h"

#include "api/quantity.h"

enum {
    LEAP_FACTOR = 8,
};

Pace pace_begin(PaceLimits limits, gint64 size_bytes, gint64 now_us)
{
    return (Pace){ limits, now_us, now_us, now_us, size_bytes, 0, { 0, G_MAXINT64, G_MAXINT64 } };
}

/* Memory is sent after the disks, and has 0 left until then. */
static gboolean lower(gint64 *least, gint64 left)
{
    gboolean is_lower = left > 0 && left < *least;
    if (is_lower)
        *least = left;
    return is_lower;
}

void pace_note(Pace *pace, PaceSample sample, gint64 now_us)
{
    PaceSample *best = &pace->best;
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

gint64 pace_deadline_s(const Pace *pace)
{
    return pace->limits.s_per_gib * (quantity_round_up(pace->size_bytes, GIB) / GIB);
}

PaceVerdict pace_judge(const Pace *pace, gint64 now_us)
{
    if ((now_us - pace->flowed_us) / G_USEC_PER_SEC >= pace->limits.silence_s)
        return PACE_SILENT;
    /* Counted only while bytes flow, so that a cut link is not blamed on the guest. */
    if ((pace->flowed_us - pace->gained_us) / G_USEC_PER_SEC >= pace->limits.stall_s)
        return PACE_STALLED;
    return (now_us - pace->started_us) / G_USEC_PER_SEC >= pace_deadline_s(pace) ? PACE_OVERDUE
                                                                                 : PACE_GOES_ON;
}
