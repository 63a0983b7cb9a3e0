#pragma once

#include <glib.h>

/* IPv4 addresses are numbers in host order. The first one in a subnet is the host's. A zeroed
 * subnet is unknown, and no address lies outside it. */
typedef struct {
    guint32 base;
    unsigned prefix;
} Subnet;

/* Takes a prefix from 16 to 30, since a guest's MAC holds the last two bytes of its address. */
gboolean subnet_parse(const char *text, Subnet *subnet, GError **error);

/* The one of this prefix, from 0 to 32, that holds the address. */
Subnet subnet_around(guint32 address, unsigned prefix);
char *subnet_format(Subnet subnet);

gboolean subnet_is_known(Subnet subnet);
gboolean subnet_equal(Subnet a, Subnet b);
gboolean subnet_overlaps(Subnet a, Subnet b);

guint32 subnet_gateway(Subnet subnet);
guint32 subnet_first_guest(Subnet subnet);
guint32 subnet_last_guest(Subnet subnet);
gboolean subnet_has_guest(Subnet subnet, const char *address);

/* Why no guest can have the address, and which ones it can. NULL if it can have this one. */
char *subnet_guest_blocker(Subnet subnet, const char *address);

/* `text` may be NULL. */
gboolean address_parse(const char *text, guint32 *address);
char *address_format(guint32 address);

/* A private MAC, made of three bytes from `seed` and the address's last two. An address that is
 * given out again gets the same MAC, so that no old lease or ARP entry stands in its way. */
char *address_mac(guint32 address, const char *seed);
