/* Reads and edits the placement and status of a cluster instance: a DVPInstance that is stored in
 * the cluster, and has a local copy in the agent of its host.
 *
 * Its status is that of its copy, plus `host` and `placement`. Every write has a resourceVersion
 * precondition, so two hosts can never both own an instance. */
#pragma once

#include "cluster/objects/names.h"

/* For field selectors and columns. */
#define PLACEMENT_HOST "status.host"

/* Checks whether the instance's localUID names `copy`. Either argument may be NULL. */
gboolean cluster_instance_owns_copy(const Instance *instance, const Instance *copy);

/* The phase becomes Pending, whatever the reason. */
void cluster_instance_report_unplaced(Instance *instance, Reason reason, const char *tip,
                                      const char *message);
/* Clears the host and the rest of the status, except for `refusals` and `fenced`. */
void cluster_instance_unassign(Instance *instance, Reason reason, const char *message);
void cluster_instance_report_silent(Instance *instance, const char *tip, const char *message);
/* Sets the instance's status from that of its local copy. */
void cluster_instance_report_copy(Instance *instance, const Instance *copy);

/* Checks whether the Node is NULL or not Ready. */
gboolean node_is_unresponsive(const Node *node);
/* Checks for the fence taint, which counts only while the Node is unresponsive. */
gboolean node_is_fenced(const Node *node);
