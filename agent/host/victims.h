/* Chooses which VMs to preempt so that another VM fits. */
#pragma once

#include "agent/host/resources.h"

/* A VM that could be preempted. */
typedef struct {
    gpointer machine;
    gint64 priority;
    ResourceList frees;
    unsigned gpus;
    gboolean is_down; /* Stopped or already stopping, so choosing it stops no further VM. */
    gboolean chosen;
} PreemptionCandidate;

typedef struct {
    ResourceList resources;
    unsigned gpus; /* The minimum number of GPUs to free. */
    /* Checks whether the chosen candidates free suitable GPUs; NULL if any GPUs will do. It is
     * slow, so it is called a bounded number of times. */
    gboolean (*gpus_suffice)(const GArray *candidates, gpointer data);
    gpointer data;
} Shortfall;

/* Sets `chosen` on the fewest running candidates that cover the shortfall. Among such sets, it
 * prefers the one whose highest priority is lowest. If the search takes too long, it settles for a
 * set in which each candidate is needed. Returns FALSE, and chooses none, if all candidates
 * together are not enough. Sorts the array. */
gboolean victims_choose(GArray *candidates, const Shortfall *shortfall);
