#pragma once

#include "cli/common/command.h"

/* Prints how far each of the groups is, and with `watches` each change until it is complete.
 * Returns the exit status. */
int rollout_status(const Options *options, const json_t *targets, gboolean watches);
