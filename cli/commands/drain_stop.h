#pragma once

#include "client/client.h"

/* The end of a drain. With `stops` it taints the host if a machine runs, and waits until those
 * that the taint stops are off. Those that are being deleted are waited for in any case.
 * Returns how many are left running, or -1. */
int drain_stop(Client *client, gboolean stops, gint64 deadline_us, GError **error);
