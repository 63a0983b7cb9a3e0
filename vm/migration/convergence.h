/* Watches the progress of a live migration, and decides when to throttle the guest's disk writes
 * and when to abort. */
#pragma once

#include <glib.h>

typedef struct {
    gint64 s_per_gib; /* The total time allowed, per GiB of memory and copied disks. */
    gint64 stall_s;   /* The time allowed with traffic, but with no drop in the bytes left. */
    gint64 silence_s; /* The time allowed with no traffic. */
    gint64 max_write_bytes_per_s; /* Throttling begins at half of this. 0 forbids throttling. */
} ConvergenceLimits;

typedef struct {
    gint64 sent_bytes;
    gint64 memory_left_bytes, disk_left_bytes;
    gint64 throttle_percent;
    gint64 disk_sent_bytes;
} ConvergenceSample;

typedef struct {
    ConvergenceLimits limits;
    gint64 started_us, last_traffic_us, last_progress_us;
    gint64 size_bytes;
    gint64 last_disk_left_bytes;
    ConvergenceSample best;
    ConvergenceSample period_start;
    gint64 period_started_us;
    gint64 write_bytes_per_s; /* The limit for each copied disk, or 0 while none is needed. */
} ConvergenceMonitor;

typedef enum {
    CONVERGENCE_OK,
    CONVERGENCE_NO_TRAFFIC,
    CONVERGENCE_STALLED,
    CONVERGENCE_TIMED_OUT,
} ConvergenceStatus;

/* `size_bytes` is the size of the memory plus the copied disks. */
ConvergenceMonitor convergence_begin(ConvergenceLimits limits, gint64 size_bytes, gint64 now_us);
void convergence_add_sample(ConvergenceMonitor *monitor, ConvergenceSample sample, gint64 now_us);
ConvergenceStatus convergence_check(const ConvergenceMonitor *monitor, gint64 now_us);
gint64 convergence_deadline_s(const ConvergenceMonitor *monitor);
