/* Reads and edits the placement and status of a cluster instance: a DVPInstance that is stored in
 * the cluster, and has a local copy in the agent of its host. */
#pragma once

#include "cluster/objects/names.h"

/* The status of a cluster instance is that of its copy, plus these fields:
 *   host                its Node. The leader sets it; a host may transfer or clear it.
 *   placement.localUID  the UID of its copy, which may create a VM only once this is stored.
 *                       While it is set, no other copy is created.
 *   placement.movingTo  the peer that its VM was last seen migrating to
 *   placement.refusals  {host, message} for each host that refused it
 *   placement.fenced    the localUIDs of copies that fenced hosts may still have
 *   placement.move      a drain's request for another host: {id, from, candidates}, and the
 *                       leader's reply: target or refusal
 * Every write has a resourceVersion precondition, so two hosts can never both own an instance. */

#define PLACEMENT_HOST "status.host"
#define PLACEMENT_LOCAL_UID "status.placement.localUID"
#define PLACEMENT_MOVING_TO "status.placement.movingTo"
#define PLACEMENT_REFUSALS "status.placement.refusals"
#define PLACEMENT_FENCED "status.placement.fenced"
#define PLACEMENT_MOVE "status.placement.move"

/* The state of an instance whose host does not have the copy that localUID names. */
#define MISSING_STATE "Missing"

const char *cluster_instance_host(const json_t *instance);

/* Checks whether the instance's localUID names `copy`. Either argument may be NULL. */
gboolean cluster_instance_owns_copy(const json_t *instance, const json_t *copy);

/* Returns a deep copy that always has a status, for the functions below to modify. */
json_t *cluster_instance_edit(const json_t *instance);

void cluster_instance_report_unplaced(json_t *instance, const char *state, const char *tip,
                                      const char *message);
/* Clears the host and the rest of the status, except for `refusals` and `fenced`. */
void cluster_instance_unassign(json_t *instance, const char *state, const char *message);
void cluster_instance_report_unknown(json_t *instance, const char *state, const char *tip,
                                     const char *message);
/* Sets the instance's status from that of its local copy. */
void cluster_instance_report_copy(json_t *instance, const json_t *copy);

/* Checks whether the Node is NULL or not Ready. */
gboolean node_is_unresponsive(const json_t *node);
/* Checks for the fence taint, which counts only while the Node is unresponsive. */
gboolean node_is_fenced(const json_t *node);
