#pragma once

#include "api/object.h"

/* Whether upgrade_object can change an object of this kind. */
gboolean upgrade_concerns(KindId kind);

/* Brings a stored object of an earlier database format to the present one. It can run twice.
 * Returns whether it has changed anything. */
gboolean upgrade_object(json_t *object);
