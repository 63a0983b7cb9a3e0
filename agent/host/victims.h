#pragma once

#include "agent/host/resources.h"

/* A machine that could make way for another. */
typedef struct {
    gpointer machine;
    gint64 priority;
    ResourceList frees;
    unsigned gpus;
    gboolean is_down; /* Or on its way down, so that choosing it stops nothing. */
    gboolean chosen;
} PreemptionCandidate;

typedef struct {
    ResourceList lack;
    unsigned gpus; /* At least so many have to come free. */
    /* Whether the right GPUs do, with those that are chosen. NULL if any will do. It is slow, and
     * is called a bounded number of times. */
    gboolean (*gpus_suffice)(const GArray *candidates, gpointer data);
    gpointer data;
} Shortfall;

/* Marks the fewest running candidates that make up the shortfall, and among equals those whose
 * highest priority is lowest. Where the search is too long it settles for a set of which none can
 * be spared. Returns FALSE, and marks none, if all of them are not enough. It sorts the array. */
gboolean victims_choose(GArray *candidates, const Shortfall *shortfall);
