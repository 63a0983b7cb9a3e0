#pragma once

#include "cluster/objects/names.h"

/* A record is a DVPInstance in the cluster. Its status is its copy's, and these:
 *   host                the Node that has it. The leader sets it; hosts pass it on, or give it up.
 *   placement.localUID  its copy, which may make a machine only once this is stored. While it is
 *                       set, no other copy is ever made.
 *   placement.movingTo  the peer that its machine was last seen leaving for
 *   placement.refusals  {host, message} of the hosts that would not take it
 *   placement.fenced    the localUIDs that fenced hosts may still have
 *   placement.move      a drain's wish for another host: {id, from, candidates}, and the leader's
 *                       answer: target or refusal
 * Every write has the resourceVersion as a precondition, so two hosts never both come to own one.
 */

#define PLACEMENT_HOST "status.host"
#define PLACEMENT_LOCAL_UID "status.placement.localUID"
#define PLACEMENT_MOVING_TO "status.placement.movingTo"
#define PLACEMENT_REFUSALS "status.placement.refusals"
#define PLACEMENT_FENCED "status.placement.fenced"
#define PLACEMENT_MOVE "status.placement.move"

/* The state of a record whose host does not have the copy that it names. */
#define MISSING_STATE "Missing"

const char *cluster_instance_host(const json_t *record);

/* Whether `copy` is the one that the record names. Either may be NULL. */
gboolean cluster_instance_names_copy(const json_t *record, const json_t *copy);

/* A deep copy that has a status. */
json_t *cluster_instance_edit(const json_t *record);

/* These change such a copy. */
void cluster_instance_report_unplaced(json_t *record, const char *state, const char *tip,
                                      const char *message);
/* Nothing of the old host stays in the status. */
void cluster_instance_unassign(json_t *record, const char *state, const char *message);
void cluster_instance_report_unknown(json_t *record, const char *state, const char *tip,
                                     const char *message);
/* Takes the status of its copy. */
void cluster_instance_report_copy(json_t *record, const json_t *copy);

/* Of a Node, which may be NULL. */
gboolean node_is_unresponsive(const json_t *node);
/* Only a silent one can be: a host that speaks again is believed. */
gboolean node_is_fenced(const json_t *node);
