#include "vm/migration/convergence.h"

#include "api/quantity.h"

enum {
    JUMP_FACTOR = 8,
    THROTTLE_PERIOD_US = 2 * G_USEC_PER_SEC,
    MIN_WRITE_BYTES_PER_S = 512 * 1024,
};

ConvergenceMonitor convergence_begin(ConvergenceLimits limits, gint64 size_bytes, gint64 now_us)
{
    return (ConvergenceMonitor){
        limits, now_us, now_us, now_us, size_bytes, 0, { 0, G_MAXINT64, G_MAXINT64 }
    };
}

/* Ignores 0, which is what libvirt reports for the memory until the disks have been sent. */
static gboolean update_minimum(gint64 *min, gint64 left)
{
    gboolean is_lower = left > 0 && left < *min;
    if (is_lower)
        *min = left;
    return is_lower;
}

/* As in QEMU's auto-converge, a copy is behind if the guest undoes over half of its work. */
static gboolean disk_copy_is_behind(const ConvergenceSample *start, const ConvergenceSample *end)
{
    gint64 sent = end->disk_sent_bytes - start->disk_sent_bytes;
    /* The memory is sent only once nothing is left of the disks. From then on, a backlog matters
     * only if it would add much to the downtime. */
    gint64 tolerated = end->memory_left_bytes ? MAX(sent / 4, MIB) : 0;
    return MIN(start->disk_left_bytes, end->disk_left_bytes) > tolerated &&
           start->disk_left_bytes - end->disk_left_bytes < sent / 2;
}

/* Returns TRUE if it has lowered the limit. A period lasts until something is sent, because QEMU
 * pauses between bursts to respect the bandwidth. */
static gboolean update_write_limit(ConvergenceMonitor *monitor, ConvergenceSample sample,
                                   gint64 now_us)
{
    if (now_us - monitor->period_started_us < THROTTLE_PERIOD_US ||
        sample.disk_sent_bytes <= monitor->period_start.disk_sent_bytes)
        return FALSE;
    gint64 limit = monitor->write_bytes_per_s ? monitor->write_bytes_per_s
                                              : monitor->limits.max_write_bytes_per_s;
    gboolean lowers =
        limit > MIN_WRITE_BYTES_PER_S && disk_copy_is_behind(&monitor->period_start, &sample);
    if (lowers)
        monitor->write_bytes_per_s = MAX(limit / 2, MIN_WRITE_BYTES_PER_S);
    monitor->period_start = sample;
    monitor->period_started_us = now_us;
    return lowers;
}

void convergence_add_sample(ConvergenceMonitor *monitor, ConvergenceSample sample, gint64 now_us)
{
    ConvergenceSample *best = &monitor->best;
    /* Disks are added to the count one by one, each with a jump that the guest did not cause. */
    if (sample.disk_left_bytes - monitor->last_disk_left_bytes >
            JUMP_FACTOR * (sample.sent_bytes - best->sent_bytes) &&
        best->disk_left_bytes != G_MAXINT64)
        best->disk_left_bytes = sample.disk_left_bytes;
    monitor->last_disk_left_bytes = sample.disk_left_bytes;
    gboolean has_progressed = update_minimum(&best->memory_left_bytes, sample.memory_left_bytes);
    has_progressed |= update_minimum(&best->disk_left_bytes, sample.disk_left_bytes);
    gboolean has_throttled = update_write_limit(monitor, sample, now_us);
    /* The backlog has grown, and working it off is progress. */
    if (has_throttled)
        best->disk_left_bytes = sample.disk_left_bytes;
    if (has_progressed || has_throttled || sample.throttle_percent > best->throttle_percent)
        monitor->last_progress_us = now_us;
    if (has_progressed || sample.sent_bytes != best->sent_bytes)
        monitor->last_traffic_us = now_us;
    best->sent_bytes = sample.sent_bytes;
    best->throttle_percent = MAX(best->throttle_percent, sample.throttle_percent);
}

gint64 convergence_deadline_s(const ConvergenceMonitor *monitor)
{
    return monitor->limits.s_per_gib * (quantity_round_up(monitor->size_bytes, GIB) / GIB);
}

ConvergenceStatus convergence_check(const ConvergenceMonitor *monitor, gint64 now_us)
{
    if ((now_us - monitor->last_traffic_us) / G_USEC_PER_SEC >= monitor->limits.silence_s)
        return CONVERGENCE_NO_TRAFFIC;
    /* A stall counts only while there is traffic, so that a cut link is not blamed on the guest. */
    if ((monitor->last_traffic_us - monitor->last_progress_us) / G_USEC_PER_SEC >=
        monitor->limits.stall_s)
        return CONVERGENCE_STALLED;
    return (now_us - monitor->started_us) / G_USEC_PER_SEC >= convergence_deadline_s(monitor)
               ? CONVERGENCE_TIMED_OUT
               : CONVERGENCE_OK;
}
