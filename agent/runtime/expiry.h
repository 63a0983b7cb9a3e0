/* Deletes Events and finished operations after their configured retention time. */
#pragma once

#include "agent/runtime/runtime.h"

typedef struct Expiry Expiry;

Expiry *expiry_new(Runtime *runtime);
void expiry_free(Expiry *expiry);
void expiry_sweep_now(Expiry *expiry);

/* Schedules a sweep for the object's expiry. Call for each write to the store; NULL is ignored. */
void expiry_schedule(Expiry *expiry, const Object *object);
