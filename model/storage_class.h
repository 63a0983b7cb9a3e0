/* Rules about StorageClasses that the agent and the cluster share. */
#pragma once

#include "api/object.h"

/* Returns the class for disks that do not specify one: the first by name that a user has marked as
 * the default and that is not being deleted, or else the built-in class. Returns NULL if `classes`,
 * which may be in any order, has neither. */
const StorageClass *storage_class_default(const GPtrArray *classes);
