/* dvpnode rollout status: reports the progress of groups. */
#pragma once

#include "cli/common/command.h"

/* Prints the progress of each group. With `watches`, also prints each change until the rollout is
 * complete. Returns the exit status. */
int rollout_status(const Options *options, const json_t *targets, gboolean watches);
