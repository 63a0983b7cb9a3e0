#pragma once

#include "client/client.h"

/* `object` is NULL while there is none. Returns TRUE when the wait is over, and may set `error`. */
typedef gboolean (*AwaitTest)(const json_t *object, gpointer data, GError **error);

/* Watches one object until the test ends the wait. It outlasts a restart of the agent. A time-out's
 * message has the object's summary and tip. A terminal is shown what it waits for. A Ctrl-C that
 * has been caught fails the wait. The client is left with its usual time-out. */
gboolean await_object(Client *client, const json_t *target, AwaitTest test, gpointer data,
                      gint64 deadline_us, GError **error);

/* Has the next call end at the deadline, but leaves it the time for one look. */
void await_limit_calls(Client *client, gint64 deadline_us);

/* For a test: says the message and the tip of an object that has a tip, unless it had the same one
 * `before`, which may be NULL. */
void await_explain(const json_t *object, const json_t *before);
