#pragma once

#include "cli/commands/drain_plan.h"
#include "cluster/runtime/remote.h"

/* Has the cluster's scheduler choose the peer for a machine that may move, and hold room there.
 * That lasts until the machine has moved, or this host is uncordoned. For a machine that the
 * cluster has not placed, it succeeds and `target` stays NULL. ERROR_INVALID if no peer fits. */
gboolean drain_cluster_choose(Remote *cluster, Client *agent, const DrainItem *item,
                              gint64 deadline_us, char **target, GError **error);
