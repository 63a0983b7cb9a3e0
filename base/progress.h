#pragma once

#include <glib.h>
#include <stdatomic.h>

/* How far a worker has got, for the main thread to read. `total` is 0 while it is unknown. */
typedef struct {
    _Atomic gint64 done;
    _Atomic gint64 total;
} Progress;
