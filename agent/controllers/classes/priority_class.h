/* Enforces Kubernetes' rules for PriorityClasses: one global default, reserved system- names. */
#pragma once

#include "agent/store/store.h"

/* Returns the class of VMs that name no PriorityClass, or NULL. */
const PriorityClass *priority_class_default(const Store *store);
