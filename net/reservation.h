/* The NAT network's DHCP reservations: one file for each MAC in dnsmasq's hosts directory. */
#pragma once

#include "net/network.h"

char *reservation_dir(const Network *network);

/* Reserves `address` for `mac`, and removes any other reservation of either. */
gboolean reservation_write(const Network *network, const char *mac, const char *address,
                           GError **error);

/* `address` is NULL for a VM that has none. */
gboolean reservation_release(const Network *network, const char *mac, const char *address,
                             GError **error);

GPtrArray *reservation_list_addresses(const Network *network);
