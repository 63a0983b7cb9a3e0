#pragma once

#include "cli/common/command.h"
#include "cli/output/output.h"

/* get -w: prints the targets, and then each change, until --timeout. After a restart of the agent
 * it prints what has changed meanwhile. Returns the exit status. */
int watch_targets(const Options *options, const json_t *targets, Output output,
                  gboolean shows_changes);
