/* The last step of a drain: counts the VMs that did not migrate, and optionally stops them. */
#pragma once

#include "client/client.h"

/* If `stops` is set and a VM is running, taints the host and waits for the VMs that the taint
 * stops. Always waits for VMs that are being deleted. Returns how many are left running, or -1. */
int drain_stop(Client *client, gboolean stops, gint64 deadline_us, GError **error);
