#pragma once

#include "agent/agent.h"

#define BUILTIN_STORAGE_CLASS "local"
#define DEFAULT_CLASS_ANNOTATION "storageclass.kubernetes.io/is-default-class"

/* The objects that every host has. They can be edited but not deleted. */
gboolean builtins_include(const json_t *object);
gboolean builtins_ensure(Agent *agent, GError **error);
