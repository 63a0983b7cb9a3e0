/* Builds the placement Pods of cluster instances. Such a Pod never runs: it exists so that the
 * scheduler chooses a host and accounts for the instance's resources. */
#pragma once

#include "cluster/objects/names.h"

/* Holds the cluster_key of the Pod's instance. */
#define POD_INSTANCE_ANNOTATION "dvpnode.io/instance"

typedef struct {
    const Instance *instance;
    const InstanceClassSpec *class_spec;
    const VmClass *vm_class; /* Or NULL. */
} PodSubject;

/* A Pod's name includes a digest of its contents, so an existing Pod of that name is identical. */

/* Returns a Pod for the scheduler to bind, which excludes the hosts that refused the instance. */
Pod *pod_for_placement(PodSubject subject);

/* Like pod_for_placement, but restricted to the candidates of the instance's pending move. */
Pod *pod_for_migration(PodSubject subject);

/* Returns a Pod bound to `host`. It tolerates every taint, because the VM is there regardless. */
Pod *pod_for_reservation(PodSubject subject, const char *host);

/* Checks whether two Pods have equal requests, and count alike for spreading and preemption. */
gboolean pod_is_equivalent(const Pod *a, const Pod *b);

/* Returns the scheduler's message for an unschedulable Pod, or NULL. */
const char *pod_unschedulable_message(const Pod *pod);

/* Informer callbacks. */
const char *pod_instance_key(const Object *pod);
void pod_trim(Object *object);
