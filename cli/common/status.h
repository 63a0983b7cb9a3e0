#pragma once

#include "cli/common/command.h"

/* Whether the status has taken in the object's last edit, and a group's that of its class too.
 *
 * It asks for the class on a connection of its own, so an AwaitTest may call it. An agent that does
 * not answer gives FALSE and no error, since the watch then begins again. */
gboolean status_is_current(const Options *options, const json_t *object, gint64 deadline_us,
                           GError **error);
