#include "net/network_state.h"

#include "base/error.h"
#include "base/xml.h"

#define RUN_DIRECTORY "/run/libvirt/network/"
#define IPV4_ELEMENTS "/network/*[self::ip or self::route][@address][not(@family='ipv6')]"

/* Without a prefix or a netmask, libvirt uses the classful prefix of the address. */
static unsigned read_prefix(xmlDoc *xml, gint64 index, guint32 address)
{
    g_autofree char *prefix_path =
        g_strdup_printf("(" IPV4_ELEMENTS ")[%" G_GINT64_FORMAT "]/@prefix", index);
    g_autofree char *mask_path =
        g_strdup_printf("(" IPV4_ELEMENTS ")[%" G_GINT64_FORMAT "]/@netmask", index);
    g_autofree char *mask_text = xml_query(xml, mask_path);
    gint64 prefix = xml_query_number(xml, prefix_path);
    guint32 mask = 0;
    if (address_parse(mask_text, &mask))
        return (unsigned)__builtin_popcount(mask);
    return prefix ? (unsigned)prefix : address >> 31 == 0 ? 8 : address >> 30 == 2 ? 16 : 24;
}

/* Returns the subnets of the network's addresses, followed by those of its static routes. */
static GArray *read_subnets(virNetwork *network, GError **error)
{
    g_autoptr(xmlDoc) xml = xml_parse_and_free(virNetworkGetXMLDesc(network, 0));
    if (!xml) {
        fail_libvirt(error, "read a network");
        return NULL;
    }
    GArray *subnets = g_array_new(FALSE, FALSE, sizeof(Subnet));
    g_auto(GStrv) addresses = xml_query_all(xml, IPV4_ELEMENTS "/@address");
    for (gint64 i = 0; addresses[i]; i++) {
        guint32 address = 0;
        if (!address_parse(addresses[i], &address) || !address)
            continue;
        Subnet subnet = subnet_around(address, read_prefix(xml, i + 1, address));
        g_array_append_val(subnets, subnet);
    }
    return subnets;
}

static gboolean has_ports(const char *bridge)
{
    g_autofree char *path = g_build_filename("/sys/class/net", bridge, "brif", NULL);
    g_autoptr(GDir) ports = g_dir_open(path, 0, NULL);
    return ports && g_dir_read_name(ports);
}

static gboolean read_own_network(virNetwork *network, NetworkState *state, GError **error)
{
    g_autoptr(GArray) subnets = read_subnets(network, error);
    if (!subnets)
        return FALSE;
    int active = virNetworkIsActive(network);
    if (active < 0 || virNetworkGetAutostart(network, &state->autostarts) != 0 ||
        virNetworkGetUUIDString(network, state->uuid) != 0)
        return fail_libvirt(error, "read the NAT network");
    state->defined = TRUE;
    state->active = active;
    state->bridge = virNetworkGetBridgeName(network);
    state->has_guests = active && state->bridge && has_ports(state->bridge);
    if (subnets->len)
        state->subnet = g_array_index(subnets, Subnet, 0);
    return TRUE;
}

static gboolean add_network_ranges(virNetwork *network, GPtrArray *used, GError **error)
{
    g_autoptr(GArray) subnets = read_subnets(network, error);
    for (guint i = 0; subnets && i < subnets->len; i++) {
        Subnet subnet = g_array_index(subnets, Subnet, i);
        g_autofree char *text = subnet_format(subnet);
        routes_add_range(
            used, subnet.base, subnet.prefix,
            g_strdup_printf("that of libvirt's network %s (%s)", virNetworkGetName(network), text));
    }
    return subnets != NULL;
}

static gboolean add_other_networks(virConnect *connection, const char *name, GPtrArray *used,
                                   GError **error)
{
    virNetwork **networks = NULL;
    int count = virConnectListAllNetworks(connection, &networks, 0);
    gboolean added = count >= 0 || fail_libvirt(error, "list the networks");
    for (int i = 0; i < count; i++) {
        g_autoptr(virNetwork) network = networks[i];
        if (added && !g_str_equal(virNetworkGetName(network), name))
            added = add_network_ranges(network, used, error);
    }
    free(networks);
    return added;
}

gboolean network_state_read(virConnect *connection, const char *name, NetworkState *state,
                            GError **error)
{
    g_autoptr(virNetwork) own = virNetworkLookupByName(connection, name);
    if (!own && virGetLastErrorCode() != VIR_ERR_NO_NETWORK)
        return fail_libvirt(error, "find the NAT network");
    if (own && !read_own_network(own, state, error))
        return FALSE;
    state->used = routes_list_used(state->active ? state->bridge : NULL, error);
    return state->used && add_other_networks(connection, name, state->used, error);
}

void network_state_clear(NetworkState *state)
{
    free(state->bridge);
    g_clear_pointer(&state->used, g_ptr_array_unref);
    *state = (NetworkState){ 0 };
}

gboolean network_state_check_configured(const char *name, Subnet configured, GError **error)
{
    g_autofree char *path = g_strconcat(RUN_DIRECTORY, name, ".xml", NULL), *text = NULL;
    g_autoptr(xmlDoc) status = g_file_get_contents(path, &text, NULL, NULL)
                                   ? xml_parse_and_free(g_steal_pointer(&text))
                                   : NULL;
    g_autofree char *bridge = status ? xml_query(status, "//network/bridge/@name") : NULL;
    g_autofree char *address = status ? xml_query(status, "//network/ip/@address") : NULL;
    guint32 gateway = 0;
    /* Only root can read the file, which is needed to identify the network's own bridge. */
    if (!subnet_is_known(configured) || (!status && g_file_test(path, G_FILE_TEST_EXISTS)) ||
        (address_parse(address, &gateway) && gateway == subnet_gateway(configured) &&
         xml_query_number(status, "//network/ip/@prefix") == configured.prefix))
        return TRUE;
    g_autoptr(GPtrArray) used = routes_list_used(bridge, error);
    g_autofree char *overlap = used ? routes_find_overlap(used, configured) : NULL;
    return used && (!overlap || fail(error, ERROR_INVALID,
                                     "[network] subnet: %s; set a free one, or none to let the "
                                     "agent choose",
                                     overlap));
}

char *network_state_change_blocker(const NetworkState *state, Subnet configured)
{
    if (!subnet_is_known(configured) || subnet_equal(configured, state->subnet))
        return NULL;
    g_autofree char *overlap = routes_find_overlap(state->used, configured);
    g_autofree char *current = subnet_format(state->subnet), *wanted = subnet_format(configured);
    if (overlap && state->defined)
        return g_strdup_printf("%s, so the network keeps %s", overlap, current);
    if (!overlap && state->has_guests)
        return g_strdup_printf("guests are running on %s, so the network cannot change to %s",
                               current, wanted);
    return g_steal_pointer(&overlap);
}
