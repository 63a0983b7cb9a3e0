/* Defines the names, labels and annotations that node controllers and the leader write to the
 * cluster and to the agents, with helpers for cluster objects. See docs/cluster.md. */
#pragma once

#include "cluster/objects/foreign.h"
#include "model/cluster_metadata.h"

#define SYSTEM_NAMESPACE "dvpnode-system"
#define LEADER_LEASE "dvpnode-leader"
#define NODE_LEASE_NAMESPACE "kube-node-lease"

/* The Node label with the host's name. Also the Node's taint, and the instances' finalizer. */
#define HOST_KEY "dvpnode.io/host"
#define HOST_UID_ANNOTATION "dvpnode.io/host-uid"
/* On a Node: the comma-separated keys of its local copies that have no instance in the cluster. */
#define ORPHANS_ANNOTATION "dvpnode.io/orphans"
#define FENCE_TAINT "node.kubernetes.io/out-of-service"

/* On a copy or a Node: the label and annotation keys that were copied from its source. */
#define COPIED_KEYS_ANNOTATION "dvpnode.io/copied-keys"
/* On a copy that stays paused, and creates nothing, until its cluster instance stores its UID. */
#define STAGED_ANNOTATION "dvpnode.io/staged"
#define FENCED_ANNOTATION "dvpnode.io/fenced"

/* Returns "namespace/name", or only the name if there is no namespace. */
char *cluster_key_for(const char *namespace, const char *name);
char *cluster_key(AnyObject any);

gboolean object_is_copy(AnyObject any);

/* Returns a new object in the form that the agent would store, without a status. The cluster
 * validates less than the agent does, so this can fail with ERROR_INVALID. */
Object *cluster_object_normalize(AnyObject any, GError **error);
