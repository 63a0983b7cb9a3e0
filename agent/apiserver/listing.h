#pragma once

#include "agent/apiserver/scope.h"
#include "agent/http/body_stream.h"

/* The objects as they are now, as a list or a Table whose JSON is written while it is read. So a
 * long one takes little memory, and holds up nothing else. Takes over the scope's members. */
BodyStream listing_new(const Store *store, Scope *scope);
