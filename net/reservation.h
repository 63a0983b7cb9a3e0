#pragma once

#include "net/network.h"

/* Which MAC gets which address on the NAT network. */

char *reservation_dir(const Network *network);

/* Takes the address from any other MAC that had it. */
gboolean reservation_write(const Network *network, const char *mac, const char *address,
                           GError **error);

/* `address` is NULL for a machine that has none. */
gboolean reservation_release(const Network *network, const char *mac, const char *address,
                             GError **error);

GPtrArray *reservation_list_addresses(const Network *network);
