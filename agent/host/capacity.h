#pragma once

#include "agent/runtime/agent_state.h"

/* What would fit on the host as it is now, with nobody preempted. */

/* How many more machines of this class's spec, up to `max`. If fewer, `lack` gets a clause on what
 * the next one lacks: with ERROR_FAILED if that is room or GPUs. */
gint64 capacity_count(const Agent *agent, const json_t *class_spec, gint64 max, GError **lack);

/* Whether the machine would get its GPUs, once the stored one of its name has given up its own. */
gboolean capacity_check_gpus(const Agent *agent, const json_t *vm, const json_t *settings,
                             GError **error);
