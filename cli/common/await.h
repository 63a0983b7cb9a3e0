/* Waits for an object to reach some state, and shows the progress on a terminal. */
#pragma once

#include "client/objects.h"

/* Returns TRUE to end the wait, and may then set `error`. `object` is NULL if it does not exist. */
typedef gboolean (*AwaitTest)(const Object *object, gpointer data, GError **error);

/* Watches one object until `test` ends the wait, and reconnects if the agent restarts. The error
 * for a timeout includes the object's summary and tip. A Ctrl-C caught by interrupt_catch fails the
 * wait. On return, the client has its default timeout. */
gboolean await_object(Client *client, AnyObject target, AwaitTest test, gpointer data,
                      gint64 deadline_us, GError **error);

/* Sets the client's timeout to the time left until the deadline, but to at least one second. */
void await_limit_calls(Client *client, gint64 deadline_us);

/* Prints the object's status message and tip, if it has a tip that differs from the one in
 * `before`, which may be NULL. Meant to be called from an AwaitTest. */
void await_print_tip(AnyObject object, AnyObject before);
