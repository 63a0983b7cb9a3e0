#pragma once

/* The marks that both the agent and its cluster bridge read. */

/* On what a bridge has copied into its agent. */
#define COPY_LABEL "dvpnode.io/from-cluster"

/* On the Host: the boot in which the bridge has compared each copy with the cluster. */
#define CLUSTER_CHECKED_ANNOTATION "dvpnode.io/cluster-checked"
