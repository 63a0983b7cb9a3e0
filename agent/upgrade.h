#pragma once

#include "base/json.h"

/* Brings a stored object of an earlier database format to the present one. It can run twice.
 * Returns whether it has changed anything. */
gboolean upgrade_object(json_t *object);
