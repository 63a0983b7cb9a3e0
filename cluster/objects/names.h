#pragma once

#include "api/object.h"
#include "model/cluster_marks.h"

/* What bridges write into a cluster and into their agents. docs/cluster.md explains them. */

#define SYSTEM_NAMESPACE "dvpnode-system"
#define LEADER_LEASE "dvpnode-leader"
#define NODE_LEASE_NAMESPACE "kube-node-lease"

/* A Node's label, with its name. Also its taint, and the finalizer of instances. */
#define HOST_KEY "dvpnode.io/host"
#define HOST_UID_ANNOTATION "dvpnode.io/host-uid"
/* The keys of the instances on a Node that the cluster has no record of, with commas between. */
#define ORPHANS_ANNOTATION "dvpnode.io/orphans"
#define FENCE_TAINT "node.kubernetes.io/out-of-service"

/* On what a bridge has copied into its agent. */
#define COPIED_KEYS_ANNOTATION "dvpnode.io/copied-keys"
/* A copy is paused, and has nothing, until its record names it. */
#define STAGED_ANNOTATION "dvpnode.io/staged"
#define FENCED_ANNOTATION "dvpnode.io/fenced"

/* Kubernetes' own kinds, which the agent does not serve. */
extern const Kind node_kind, pod_kind, lease_kind, definition_kind;

json_t *cluster_object_new(const Kind *kind, const char *namespace, const char *name);

/* "namespace/name", or the name alone. */
char *cluster_key_for(const char *namespace, const char *name);
char *cluster_key(const json_t *object);

gboolean object_is_copy(const json_t *object);

/* A copy as the agent would store it, without a status. The cluster checks less than the agent, so
 * this can fail, with ERROR_INVALID. */
json_t *cluster_object_normalize(const json_t *object, GError **error);
