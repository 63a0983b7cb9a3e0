/* Builds the placement Pods of cluster instances. Such a Pod never runs: it exists so that the
 * scheduler chooses a host and accounts for the instance's resources. */
#pragma once

#include "cluster/objects/names.h"

/* Holds the cluster_key of the Pod's instance. */
#define POD_INSTANCE_ANNOTATION "dvpnode.io/instance"

typedef struct {
    const json_t *instance;
    const json_t *class_spec;
    const json_t *vm_class; /* Or NULL. */
} PodSubject;

/* A Pod's name includes a digest of its contents, so an existing Pod of that name is identical. */

/* Returns a Pod for the scheduler to bind, which excludes the hosts that refused the instance. */
json_t *pod_for_placement(PodSubject subject);

/* Like pod_for_placement, but restricted to the candidates of the instance's pending move. */
json_t *pod_for_migration(PodSubject subject);

/* Returns a Pod bound to `host`. It tolerates every taint, because the VM is there regardless. */
json_t *pod_for_reservation(PodSubject subject, const char *host);

/* Checks whether two Pods have equal requests, and count alike for spreading and preemption. */
gboolean pod_is_equivalent(const json_t *a, const json_t *b);

const char *pod_host(const json_t *pod);

/* Returns the scheduler's message for an unschedulable Pod, or NULL. */
const char *pod_unschedulable_message(const json_t *pod);

/* Informer callbacks. */
const char *pod_instance_key(const json_t *pod);
void pod_trim(json_t *pod);
