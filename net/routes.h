/* Lists and monitors the IPv4 ranges that the host uses, and finds a subnet outside them. */
#pragma once

#include "net/subnet.h"

typedef struct {
    Subnet range;      /* May have any prefix length. */
    char *description; /* Completes "the subnet overlaps ...". */
    /* The route only drops packets, so a narrower subnet inside it is no conflict. */
    gboolean is_null_route;
} UsedRange;

/* Takes ownership of `description`. */
UsedRange *routes_add_range(GPtrArray *ranges, guint32 address, unsigned prefix, char *description);

/* Returns a UsedRange for each of the host's addresses, gateways and routes in any table, except
 * those on `own_bridge`, which may be NULL. Of a default route, only the gateway counts. */
GPtrArray *routes_list_used(const char *own_bridge, GError **error);

/* Returns a message that names a range that overlaps `subnet`, or NULL if none does. */
char *routes_find_overlap(const GPtrArray *ranges, Subnet subnet);

/* Returns the first free subnet from a fixed list of private ones, which begins with 10.66.0.0/20.
 * Returns an unknown subnet if all are taken. */
Subnet routes_find_free_subnet(const GPtrArray *ranges);

/* Calls `changed` on the main loop after the host's IPv4 addresses or routes have changed. */
typedef struct RouteMonitor RouteMonitor;
RouteMonitor *route_monitor_new(void (*changed)(gpointer data), gpointer data, GError **error);
void route_monitor_free(RouteMonitor *monitor);
