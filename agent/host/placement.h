#pragma once

#include "agent/store/store.h"

/* Whether a machine may be on this host, by the Host's labels and taints. `vm_class` may be NULL.
 */

/* Why it may not start here, or NULL. NoSchedule keeps out only a machine that `is_new`. */
char *placement_blocker(const json_t *host, const json_t *vm, const json_t *vm_class,
                        gboolean is_new);

/* How long a running one may stay: TOLERATED_FOREVER, unless a NoExecute taint says otherwise. */
gint64 placement_toleration_s(const json_t *host, const json_t *vm, const json_t *vm_class);
