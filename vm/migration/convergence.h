#pragma once

#include <glib.h>

/* When a live migration is given up. */
typedef struct {
    gint64 s_per_gib;
    gint64 stall_s;   /* Bytes flow, and what is left does not shrink. */
    gint64 silence_s; /* None flow. */
} ConvergenceLimits;

typedef struct {
    gint64 sent_bytes;
    gint64 memory_left_bytes, disk_left_bytes;
    gint64 throttle_percent;
} ConvergenceSample;

typedef struct {
    ConvergenceLimits limits;
    gint64 started_us, flowed_us, gained_us;
    gint64 size_bytes;
    gint64 last_disk_left_bytes;
    ConvergenceSample best;
} ConvergenceMonitor;

typedef enum {
    CONVERGENCE_OK,
    CONVERGENCE_NO_TRAFFIC,
    CONVERGENCE_STALLED,
    CONVERGENCE_TIMED_OUT,
} ConvergenceStatus;

/* `size_bytes` is that of the memory and the copied disks. */
ConvergenceMonitor convergence_begin(ConvergenceLimits limits, gint64 size_bytes, gint64 now_us);
void convergence_add_sample(ConvergenceMonitor *pace, ConvergenceSample sample, gint64 now_us);
ConvergenceStatus convergence_check(const ConvergenceMonitor *pace, gint64 now_us);
gint64 convergence_deadline_s(const ConvergenceMonitor *pace);
