#pragma once

#include "cli/common/command.h"

/* `place` and `fingerprint` are as they were typed, and the latter may be NULL. Returns the exit
 * status. */
int peer_add(const Options *options, const char *place, const char *fingerprint);
