#pragma once

#include "cluster/objects/names.h"

/* An instance's placement Pod. It never runs: it is there for the scheduler to bind and to count.
 */

/* The key of its instance. */
#define POD_INSTANCE_ANNOTATION "dvpnode.io/instance"

typedef struct {
    const json_t *record;
    const json_t *class_spec;
    const json_t *vm_class; /* Or NULL. */
} PodSubject;

/* A Pod's name follows from all that it says, so one that exists under it is that Pod. */

/* For the scheduler, and kept from the hosts that have refused the record. */
json_t *pod_to_place(PodSubject subject);

/* The same, for the record's move, and kept to its candidates. */
json_t *pod_to_migrate(PodSubject subject);

/* Bound already. It tolerates everything, as the machine is there whatever the Node says. */
json_t *pod_to_reserve(PodSubject subject, const char *host);

/* Whether two Pods take the same from a Node, and count the same for spreading and preemption. */
gboolean pod_is_equivalent(const json_t *a, const json_t *b);

const char *pod_host(const json_t *pod);

/* What the scheduler has said of one that it cannot place, or NULL. */
const char *pod_unschedulable_message(const json_t *pod);

/* For a mirror. */
const char *pod_instance_key(const json_t *pod);
void pod_trim(json_t *pod);
