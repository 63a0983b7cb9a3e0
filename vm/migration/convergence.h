#pragma once

#include <glib.h>

/* When a live migration is given up. */
typedef struct {
    gint64 s_per_gib;
    gint64 stall_s;   /* Bytes flow, and what is left does not shrink. */
    gint64 silence_s; /* None flow. */
} PaceLimits;

typedef struct {
    gint64 sent_bytes;
    gint64 memory_left_bytes, disk_left_bytes;
    gint64 throttle_percent;
} PaceSample;

typedef struct {
    PaceLimits limits;
    gint64 started_us, flowed_us, gained_us;
    gint64 size_bytes;
    gint64 last_disk_left_bytes;
    PaceSample best;
} Pace;

typedef enum {
    PACE_GOES_ON,
    PACE_SILENT,
    PACE_STALLED,
    PACE_OVERDUE,
} PaceVerdict;

/* `size_bytes` is that of the memory and the copied disks. */
Pace pace_begin(PaceLimits limits, gint64 size_bytes, gint64 now_us);
void pace_note(Pace *pace, PaceSample sample, gint64 now_us);
PaceVerdict pace_judge(const Pace *pace, gint64 now_us);
gint64 pace_deadline_s(const Pace *pace);
