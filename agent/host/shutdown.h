/* Tracks whether the host is shutting down. */
#pragma once

#include "agent/host/host_state.h"

/* An annotation on the Host, whose value is a boot ID. During that boot, all VMs stop and none
 * starts. This does not count as a manual stop. */
#define SHUTDOWN_ANNOTATION "dvpnode.io/shutdown"
#define SHUTDOWN_TIP "If the host is to stay up: dvpnode shutdown --cancel"

char *shutdown_read_boot_id(GError **error);
gboolean shutdown_is_in_progress(const HostState *host);

/* Call for each write to the store. */
void shutdown_notice_change(Runtime *runtime, const Object *before, const Object *after);
