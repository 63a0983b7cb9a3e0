#pragma once

#include <glib.h>

/* Gives an address back to the DHCP server at `server`, in the name of the MAC that leased it. */
gboolean dhcp_release(guint32 server, guint32 address, const char *mac, GError **error);
