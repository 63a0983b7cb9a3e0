/* Lets a Kubernetes cluster's scheduler choose the migration targets of a drain. */
#pragma once

#include "cli/commands/drain_plan.h"
#include "cluster/runtime/remote.h"

/* Asks the scheduler to choose a peer for a VM that may migrate, and to reserve capacity there
 * until the VM has migrated or this host is uncordoned. If the cluster did not place the VM,
 * succeeds and leaves `target` NULL. Fails with ERROR_INVALID if no peer fits. */
gboolean drain_cluster_choose(Remote *cluster, Client *agent, const DrainItem *item,
                              gint64 deadline_us, char **target, GError **error);
