/* Locks on objects. A locked object is not reconciled, so it does not start, change or get deleted.
 * Another object takes the lock with a LINK_HOLDS link to lock_target(); only Migrations do. */
#pragma once

#include "agent/runtime/runtime.h"

char *lock_target(const char *key);

/* Returns the Migration that has locked the object with this key, or NULL. */
const Migration *lock_find_holder(const Runtime *runtime, const char *key);
