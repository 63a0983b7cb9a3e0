#pragma once

#include "agent/flow.h"
#include "agent/scope.h"

/* The objects as they are now, as a list or a Table whose JSON is written while it is read. So a
 * long one takes little memory, and holds up nothing else. Takes over the scope's members. */
Flow listing_new(const Store *store, Scope *scope);
