/* The built-in objects that every host has. They can be edited but not deleted. */
#pragma once

#include "agent/runtime/agent_state.h"

gboolean builtins_include(AnyObject any);
gboolean builtins_ensure(Agent *agent, GError **error);
