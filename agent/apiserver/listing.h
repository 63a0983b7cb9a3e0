/* Streams a list response. The JSON is generated as the client reads, so a long list uses little
 * memory and does not block the main loop. */
#pragma once

#include "agent/apiserver/scope.h"
#include "agent/http/body_stream.h"

/* Streams the current objects as a list or a Table. Takes ownership of the scope's members. */
BodyStream listing_new(const Store *store, Scope *scope);
