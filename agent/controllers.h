#pragma once

/* The table of all controllers, which the runtime is given at start. */

#include "agent/runtime/reconcile.h"

extern const Controllers agent_controllers;
