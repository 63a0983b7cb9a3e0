/* IPv4 subnets and addresses. An address is a number in host byte order. */
#pragma once

#include <glib.h>

/* The host has the first usable address. A zeroed Subnet is unknown, and contains any address. */
typedef struct {
    guint32 base;
    unsigned prefix;
} Subnet;

/* Accepts a prefix from 16 to 30, since a guest's MAC holds the last two bytes of its address. */
gboolean subnet_parse(const char *text, Subnet *subnet, GError **error);

/* Returns the subnet that contains `address`. `prefix` is from 0 to 32. */
Subnet subnet_around(guint32 address, unsigned prefix);
char *subnet_format(Subnet subnet);

gboolean subnet_is_known(Subnet subnet);
gboolean subnet_equal(Subnet a, Subnet b);
gboolean subnet_overlaps(Subnet a, Subnet b);

guint32 subnet_gateway(Subnet subnet);
guint32 subnet_first_guest(Subnet subnet);
guint32 subnet_last_guest(Subnet subnet);
gboolean subnet_has_guest(Subnet subnet, const char *address);

/* Returns why a guest cannot have `address`, along with the valid range, or NULL if it can. */
char *subnet_guest_blocker(Subnet subnet, const char *address);

/* `text` may be NULL. */
gboolean address_parse(const char *text, guint32 *address);
char *address_format(guint32 address);

/* Returns a locally administered MAC: three bytes derived from `seed`, then the address's last two.
 * A reused address gets the same MAC, so no stale lease or ARP entry conflicts with it. */
char *address_mac(guint32 address, const char *seed);
