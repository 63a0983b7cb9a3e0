/* Logging to the systemd journal. */
#pragma once

#include "api/object.h"

/* Sends GLib's log to the journal if stderr is connected to it, and otherwise to stderr. */
void journal_setup(void);

/* Logs a message about an object, with the object's identity in structured journal fields. */
void journal_log_object(AnyObject object, gboolean warning, const char *reason,
                        const char *message);
