/* The table of all controllers, which the runtime receives at startup. */
#pragma once

#include "agent/runtime/controllers.h"

extern const Controllers agent_controllers;
