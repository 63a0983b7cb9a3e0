/* Progress counters that a worker thread writes and the main thread reads. */
#pragma once

#include <glib.h>
#include <stdatomic.h>

typedef struct {
    _Atomic gint64 done;
    _Atomic gint64 total; /* 0 while unknown. */
} Progress;
