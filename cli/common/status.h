/* Checks whether an object's status is up to date. */
#pragma once

#include "api/object.h"
#include "cli/common/command.h"

/* Checks that the status reflects the latest generation of the object, and of a group's class.
 *
 * Fetches the class on a separate connection, so an AwaitTest may call this function. If the agent
 * is unreachable, returns FALSE without an error, since the caller's watch then reconnects. */
gboolean status_is_current(const Options *options, AnyObject object, gint64 deadline_us,
                           GError **error);
