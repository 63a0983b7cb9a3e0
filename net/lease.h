/* Releases DHCP leases on behalf of guests. */
#pragma once

#include <glib.h>

/* Sends a DHCPRELEASE for `address` to `server`, as if from the MAC that holds the lease. */
gboolean dhcp_release(guint32 server, guint32 address, const char *mac, GError **error);
