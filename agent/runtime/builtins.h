/* The built-in objects that every host has. They can be edited but not deleted. */
#pragma once

#include "agent/runtime/runtime.h"

gboolean builtins_include(AnyObject any);
gboolean builtins_ensure(Runtime *runtime, GError **error);
