#pragma once

#include "net/subnet.h"

/* The IPv4 addresses that the host already has a use for. */

typedef struct {
    Subnet range; /* Its prefix may be any. */
    char *user;   /* Completes "the subnet overlaps ...". */
    /* It only drops packets, so a narrower route inside it takes nothing from anyone. */
    gboolean is_null_route;
} UsedRange;

/* Takes over `user`. */
UsedRange *routes_add_range(GPtrArray *ranges, guint32 address, unsigned prefix, char *user);

/* A UsedRange for each of the host's addresses, routes in any table, and gateways, except those on
 * `own_bridge`, which may be NULL. A default route counts only with its gateway. */
GPtrArray *routes_list_used(const char *own_bridge, GError **error);

/* NULL if nothing in `ranges` overlaps the subnet. Otherwise a sentence that names what does. */
char *routes_find_overlap(const GPtrArray *ranges, Subnet subnet);

/* The first free one of a fixed list of private subnets, which begins with 10.66.0.0/20. It is
 * unknown if all are taken. */
Subnet routes_find_free_subnet(const GPtrArray *ranges);

/* Calls `changed` on the main loop after the host's IPv4 addresses or routes have changed. */
typedef struct RouteMonitor RouteMonitor;
RouteMonitor *route_monitor_new(void (*changed)(gpointer data), gpointer data, GError **error);
void route_monitor_free(RouteMonitor *monitor);
