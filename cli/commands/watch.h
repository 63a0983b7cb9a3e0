/* dvpnode get -w: prints objects as they change. */
#pragma once

#include "cli/common/command.h"
#include "cli/output/output.h"

/* Prints the targets, then each change, until --timeout. After the agent restarts, prints the
 * changes that were missed. Returns the exit status. */
int watch_targets(const Options *options, const json_t *targets, Output output,
                  gboolean shows_changes);
