#pragma once

#include "agent/runtime/agent_state.h"

/* On the Host, with a boot id as its value: every machine stops, and none starts. It is no stop by
 * hand, and it means nothing after the next boot. */
#define SHUTDOWN_ANNOTATION "dvpnode.io/shutdown"
#define SHUTDOWN_TIP "If the host is to stay up: dvpnode shutdown --cancel"

char *shutdown_read_boot_id(GError **error);
gboolean shutdown_is_in_progress(const Agent *agent);

/* To be called for each write to the store. */
void shutdown_notice_change(Agent *agent, const json_t *before, const json_t *after);
