#include "net/routes.h"

#include <glib-unix.h>
#include <netlink/route/addr.h>
#include <netlink/route/link.h>
#include <netlink/route/route.h>

#include "base/error.h"

enum {
    /* VPNs replace the default route with a few wide ones, such as 0.0.0.0/1 and 128.0.0.0/1. */
    MIN_ROUTE_PREFIX = 8,
    CHOSEN_PREFIX = 20,
    LINK_NAME_BYTES = 32,
};

#define IPV4(a, b, c) ((guint32)(a) << 24 | (guint32)(b) << 16 | (guint32)(c) << 8)

/* These avoid the usual pod and service ranges of Kubernetes, which the guests will use. The last
 * row is for hosts that route all of RFC 1918. */
static const struct {
    guint32 first, last, step;
} candidates[] = {
    { IPV4(10, 66, 0), IPV4(10, 95, 0), IPV4(0, 1, 0) },
    { IPV4(172, 22, 0), IPV4(172, 31, 0), IPV4(0, 1, 0) },
    { IPV4(192, 168, 128), IPV4(192, 168, 240), IPV4(0, 0, 16) },
    { IPV4(198, 18, 0), IPV4(198, 19, 240), IPV4(0, 0, 16) },
};

typedef struct nl_sock NetlinkSocket;
typedef struct nl_cache NetlinkCache;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NetlinkSocket, nl_socket_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NetlinkCache, nl_cache_free)

typedef struct {
    GPtrArray *ranges;
    NetlinkCache *links;
    int own_index; /* The interface index of the network's own bridge, or 0. */
} Listing;

static void used_range_free(gpointer data)
{
    UsedRange *used = data;
    g_free(used->description);
    g_free(used);
}

UsedRange *routes_add_range(GPtrArray *ranges, guint32 address, unsigned prefix, char *description)
{
    UsedRange *used = g_new0(UsedRange, 1);
    used->range = subnet_around(address, prefix);
    used->description = description;
    g_ptr_array_add(ranges, used);
    return used;
}

static gboolean read_ipv4(const struct nl_addr *address, guint32 *number)
{
    if (!address || nl_addr_get_family(address) != AF_INET ||
        nl_addr_get_len(address) != sizeof *number)
        return FALSE;
    *number = g_ntohl(*(const guint32 *)nl_addr_get_binary_addr(address));
    return TRUE;
}

static char *get_link_name(const Listing *listing, int index)
{
    char name[LINK_NAME_BYTES];
    return g_strdup(rtnl_link_i2name(listing->links, index, name, sizeof name) ? name
                                                                               : "an interface");
}

static void add_address(struct nl_object *object, void *data)
{
    const Listing *listing = data;
    struct rtnl_addr *address = (struct rtnl_addr *)object;
    const struct nl_addr *ends[] = { rtnl_addr_get_local(address), rtnl_addr_get_peer(address) };
    if (rtnl_addr_get_ifindex(address) == listing->own_index)
        return;
    g_autofree char *link = get_link_name(listing, rtnl_addr_get_ifindex(address));
    for (size_t i = 0; i < G_N_ELEMENTS(ends); i++) {
        guint32 number = 0;
        if (!read_ipv4(ends[i], &number))
            continue;
        unsigned prefix = nl_addr_get_prefixlen(ends[i]);
        g_autofree char *text = address_format(number);
        routes_add_range(listing->ranges, number, prefix < MIN_ROUTE_PREFIX ? 32 : prefix,
                         g_strdup_printf("that of %s (%s/%u)", link, text, prefix));
    }
}

/* Returns the name of a link that the route uses, or NULL. */
static char *add_gateways(const Listing *listing, struct rtnl_route *route, gboolean *is_own)
{
    char *link = NULL;
    for (int i = 0; i < rtnl_route_get_nnexthops(route); i++) {
        struct rtnl_nexthop *hop = rtnl_route_nexthop_n(route, i);
        int index = rtnl_route_nh_get_ifindex(hop);
        guint32 gateway = 0;
        *is_own = index && index == listing->own_index;
        if (*is_own || !index)
            continue;
        g_free(link);
        link = get_link_name(listing, index);
        if (!read_ipv4(rtnl_route_nh_get_gateway(hop), &gateway))
            continue;
        g_autofree char *text = address_format(gateway);
        routes_add_range(listing->ranges, gateway, 32,
                         g_strdup_printf("the gateway %s on %s", text, link));
    }
    return link;
}

static void add_route(struct nl_object *object, void *data)
{
    const Listing *listing = data;
    struct rtnl_route *route = (struct rtnl_route *)object;
    const struct nl_addr *destination = rtnl_route_get_dst(route);
    gboolean is_own = FALSE;
    g_autofree char *link = add_gateways(listing, route, &is_own);
    guint32 number = 0;
    int type = rtnl_route_get_type(route);
    if ((is_own && !link) || type == RTN_THROW || !read_ipv4(destination, &number) ||
        nl_addr_get_prefixlen(destination) < MIN_ROUTE_PREFIX)
        return;

    Subnet range = subnet_around(number, nl_addr_get_prefixlen(destination));
    g_autofree char *text = subnet_format(range);
    GString *description = g_string_new(NULL);
    g_string_printf(description, "the route to %s", text);
    if (link)
        g_string_append_printf(description, " on %s", link);
    if (rtnl_route_get_table(route) != RT_TABLE_MAIN)
        g_string_append_printf(description, " in table %u", rtnl_route_get_table(route));
    UsedRange *used = routes_add_range(listing->ranges, range.base, range.prefix,
                                       g_string_free(description, FALSE));
    used->is_null_route = type == RTN_BLACKHOLE || type == RTN_UNREACHABLE || type == RTN_PROHIBIT;
}

static gboolean check_netlink(int result, GError **error)
{
    return result >= 0 ||
           fail(error, ERROR_FAILED, "cannot read the host's addresses and routes: %s",
                nl_geterror(result));
}

static NetlinkSocket *open_netlink(GError **error)
{
    g_autoptr(NetlinkSocket) netlink = nl_socket_alloc();
    return check_netlink(netlink ? nl_connect(netlink, NETLINK_ROUTE) : -NLE_NOMEM, error)
               ? g_steal_pointer(&netlink)
               : NULL;
}

GPtrArray *routes_list_used(const char *own_bridge, GError **error)
{
    g_autoptr(NetlinkSocket) netlink = open_netlink(error);
    g_autoptr(NetlinkCache) links = NULL, addresses = NULL, routes = NULL;
    if (!netlink || !check_netlink(rtnl_link_alloc_cache(netlink, AF_UNSPEC, &links), error) ||
        !check_netlink(rtnl_addr_alloc_cache(netlink, &addresses), error) ||
        !check_netlink(rtnl_route_alloc_cache(netlink, AF_INET, 0, &routes), error))
        return NULL;
    Listing listing = { g_ptr_array_new_with_free_func(used_range_free), links,
                        own_bridge ? rtnl_link_name2i(links, own_bridge) : 0 };
    nl_cache_foreach(addresses, add_address, &listing);
    nl_cache_foreach(routes, add_route, &listing);
    return listing.ranges;
}

char *routes_find_overlap(const GPtrArray *ranges, Subnet subnet)
{
    for (guint i = 0; i < ranges->len; i++) {
        const UsedRange *used = ranges->pdata[i];
        if (!subnet_overlaps(subnet, used->range) ||
            (used->is_null_route && used->range.prefix < subnet.prefix))
            continue;
        g_autofree char *text = subnet_format(subnet);
        return g_strdup_printf("the subnet %s overlaps %s", text, used->description);
    }
    return NULL;
}

Subnet routes_find_free_subnet(const GPtrArray *ranges)
{
    for (size_t i = 0; i < G_N_ELEMENTS(candidates); i++) {
        for (guint32 base = candidates[i].first; base <= candidates[i].last;
             base += candidates[i].step) {
            Subnet subnet = { base, CHOSEN_PREFIX };
            g_autofree char *overlap = routes_find_overlap(ranges, subnet);
            if (!overlap)
                return subnet;
        }
    }
    return (Subnet){ 0 };
}

struct RouteMonitor {
    NetlinkSocket *netlink;
    guint source;
    void (*changed)(gpointer data);
    gpointer data;
};

/* The callback rereads everything, so messages are discarded and an overflow is harmless. */
static gboolean on_readable(int fd, GIOCondition condition G_GNUC_UNUSED, gpointer data)
{
    const RouteMonitor *monitor = data;
    char byte;
    while (recv(fd, &byte, sizeof byte, MSG_DONTWAIT) > 0)
        continue;
    monitor->changed(monitor->data);
    return G_SOURCE_CONTINUE;
}

RouteMonitor *route_monitor_new(void (*changed)(gpointer data), gpointer data, GError **error)
{
    g_autoptr(NetlinkSocket) netlink = open_netlink(error);
    if (!netlink ||
        !check_netlink(
            nl_socket_add_memberships(netlink, RTNLGRP_IPV4_IFADDR, RTNLGRP_IPV4_ROUTE, 0), error))
        return NULL;
    RouteMonitor *monitor = g_new(RouteMonitor, 1);
    *monitor = (RouteMonitor){ .changed = changed, .data = data };
    monitor->source = g_unix_fd_add(nl_socket_get_fd(netlink), G_IO_IN, on_readable, monitor);
    monitor->netlink = g_steal_pointer(&netlink);
    return monitor;
}

void route_monitor_free(RouteMonitor *monitor)
{
    g_source_remove(monitor->source);
    nl_socket_free(monitor->netlink);
    g_free(monitor);
}
