/* The label and annotation that both the agent and the cluster's node controller use. */
#pragma once

/* Set on objects that the node controller has copied from the cluster into the agent. */
#define COPY_LABEL "dvpnode.io/from-cluster"

/* Set on the Host to the boot ID, once the node controller has compared every copy with the cluster
 * during that boot. */
#define CLUSTER_CHECKED_ANNOTATION "dvpnode.io/cluster-checked"
