#include "net/network.h"

#include <arpa/inet.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/file.h"
#include "base/lock.h"
#include "base/xml.h"
#include "net/lease.h"
#include "net/network_state.h"
#include "net/reservation.h"

enum {
    LEASE_S = 3600,
};

/* Held from reading the network's state until the resulting changes have been made. */
static GMutex lock;

static char *render_xml(const Network *network, Subnet subnet)
{
    g_autofree char *gateway = address_format(subnet_gateway(subnet));
    g_autofree char *first = address_format(subnet_first_guest(subnet));
    g_autofree char *last = address_format(subnet_last_guest(subnet));

    g_autoptr(xmlDoc) document = xml_new("network", NULL);
    xmlNode *root = xmlDocGetRootElement(document);
    xml_add_text(root, "name", network->name, NULL);
    xml_add_text(root, "uuid", network->uuid, NULL);
    xml_add(root, "forward", "mode", "nat", NULL);
    xml_add(root, "bridge", "stp", "off", "delay", "0", NULL);
    xmlNode *ip =
        xml_add(root, "ip", "address", gateway, "prefix", XML_NUMBER(subnet.prefix), NULL);
    xmlNode *range = xml_add(xml_add(ip, "dhcp", NULL), "range", "start", first, "end", last, NULL);
    xml_add(range, "lease", "expiry", XML_NUMBER(LEASE_S), "unit", "seconds", NULL);

    xmlNode *options = xml_add(root, "options", NULL);
    xml_set_namespace(options, "dnsmasq", "http://libvirt.org/schemas/network/dnsmasq/1.0");
    g_autofree char *dir = reservation_dir(network);
    g_autofree char *reservations = g_strconcat("dhcp-hostsdir=", dir, NULL);
    xml_add(options, "option", "value", reservations, NULL);
    xml_add(options, "option", "value", "dhcp-ignore=tag:!known", NULL);
    /* Guests from one image may send the same client id. */
    xml_add(options, "option", "value", "dhcp-ignore-clid", NULL);
    /* Every address is reserved, and dnsmasq's ping check would add 3 s to each boot. */
    xml_add(options, "option", "value", "no-ping", NULL);
    return xml_print(document);
}

static gboolean is_foreign(const Network *network, const NetworkState *state)
{
    return state->defined && !g_str_equal(state->uuid, network->uuid);
}

static gboolean fail_foreign(const Network *network, GError **error)
{
    return fail(error, ERROR_FAILED,
                "libvirt already has a network named %s, which is not this agent's; set another "
                "[network] name, or run virsh net-destroy and net-undefine on it",
                network->name);
}

static gboolean create_reservation_dir(const Network *network, GError **error)
{
    /* dnsmasq runs as nobody. */
    g_autofree char *dir = reservation_dir(network);
    return (g_mkdir_with_parents(dir, 0755) == 0 && chmod(dir, 0755) == 0) ||
           fail_errno(error, "cannot create the directory %s", dir);
}

static gboolean define(virConnect *connection, const Network *network, Subnet subnet,
                       GError **error)
{
    g_autofree char *xml = render_xml(network, subnet);
    g_autoptr(virNetwork) defined = virNetworkDefineXML(connection, xml);
    return defined || fail_libvirt(error, "define the NAT network");
}

static gboolean set_active(virConnect *connection, const Network *network, gboolean active,
                           GError **error)
{
    g_autoptr(virNetwork) found = virNetworkLookupByUUIDString(connection, network->uuid);
    return (found && (active ? virNetworkCreate(found) : virNetworkDestroy(found)) == 0) ||
           fail_libvirt(error, active ? "start the NAT network" : "stop the NAT network");
}

/* With autostart, libvirt would start the network at boot without checking for overlaps. */
static gboolean disable_autostart(virConnect *connection, const Network *network, GError **error)
{
    g_autoptr(virNetwork) found = virNetworkLookupByUUIDString(connection, network->uuid);
    return (found && virNetworkSetAutostart(found, FALSE) == 0) ||
           fail_libvirt(error, "turn off the NAT network's autostart");
}

/* Returns an unknown subnet if the network does not exist and cannot be created. */
static Subnet choose_subnet(const NetworkState *state, const NetworkRequest *request,
                            gboolean may_change)
{
    if (subnet_is_known(request->configured)) {
        g_autofree char *blocker = network_state_change_blocker(state, request->configured);
        return may_change && !blocker ? request->configured : state->subnet;
    }
    Subnet current = state->defined ? state->subnet : request->last_known;
    g_autofree char *overlap = routes_find_overlap(state->used, current);
    if (subnet_is_known(current) && (!overlap || !may_change || request->has_users))
        return current;
    Subnet free_subnet = routes_find_free_subnet(state->used);
    return subnet_is_known(free_subnet) ? free_subnet : current;
}

static gboolean check_choice(const NetworkState *state, const NetworkRequest *request,
                             Subnet chosen, NetworkOutcome *outcome, GError **error)
{
    if (subnet_is_known(request->configured) && !subnet_equal(request->configured, chosen)) {
        g_autofree char *overlap = routes_find_overlap(state->used, request->configured);
        g_autofree char *blocker = network_state_change_blocker(state, request->configured);
        outcome->tip = overlap ? NETWORK_OVERLAP_TIP : NETWORK_CHANGE_TIP;
        return fail(error, ERROR_FAILED, "%s",
                    blocker ? blocker : "the NAT network does not have the configured subnet yet");
    }
    if (!subnet_is_known(chosen)) {
        outcome->tip = NETWORK_OVERLAP_TIP;
        return fail(error, ERROR_FAILED,
                    "each subnet that the agent would choose overlaps the host's routes");
    }
    g_autofree char *overlap = routes_find_overlap(state->used, chosen);
    if (!overlap)
        return TRUE;
    outcome->tip = NETWORK_OVERLAP_TIP;
    return fail(error, ERROR_FAILED, "%s", overlap);
}

gboolean network_reconcile(virConnect *connection, const Network *network,
                           const NetworkRequest *request, NetworkOutcome *outcome, GError **error)
{
    LOCK_TO_END_OF_BLOCK(&lock);
    g_auto(NetworkState) state = { 0 };
    *outcome = (NetworkOutcome){ .tip = "See: dvpnode inspect" };
    if (!network_state_read(connection, network->name, &state, error))
        return FALSE;
    if (is_foreign(network, &state)) {
        outcome->subnet = subnet_is_known(request->configured) ? request->configured : state.subnet;
        return fail_foreign(network, error);
    }
    outcome->subnet = state.subnet;
    outcome->active = state.active;
    if (state.autostarts && !disable_autostart(connection, network, error))
        return FALSE;

    gboolean may_change = request->is_exclusive && !state.has_guests;
    Subnet chosen = choose_subnet(&state, request, may_change || !state.defined);
    g_autofree char *overlap = routes_find_overlap(state.used, chosen);
    gboolean changes = !subnet_equal(chosen, state.subnet);
    outcome->overlaps = subnet_is_known(chosen) && overlap;
    if (state.active && may_change && (changes || outcome->overlaps)) {
        if (!set_active(connection, network, FALSE, error))
            return FALSE;
        outcome->active = FALSE;
    }

    gboolean starts =
        request->should_start && subnet_is_known(chosen) && !overlap && !outcome->active;
    if (starts && changes && !define(connection, network, chosen, error))
        return FALSE;
    outcome->subnet = chosen;
    if (starts &&
        !(create_reservation_dir(network, error) && set_active(connection, network, TRUE, error)))
        return FALSE;
    outcome->active |= starts;
    return check_choice(&state, request, chosen, outcome, error);
}

static gboolean start_checked(virConnect *connection, const Network *network, const char *address,
                              GError **error)
{
    LOCK_TO_END_OF_BLOCK(&lock);
    g_auto(NetworkState) state = { 0 };
    if (!network_state_read(connection, network->name, &state, error))
        return FALSE;
    if (is_foreign(network, &state))
        return fail_foreign(network, error);
    Subnet subnet = network->subnet;
    if (!subnet_is_known(subnet) || !subnet_has_guest(subnet, address) ||
        (state.defined && !subnet_equal(subnet, state.subnet)))
        return fail(error, ERROR_FAILED,
                    "the NAT network's subnet has changed; restart the agent if this persists");
    if (state.active)
        return TRUE;
    g_autofree char *overlap = routes_find_overlap(state.used, subnet);
    if (overlap)
        return fail(error, ERROR_FAILED,
                    "cannot start the NAT network: %s; set a free [network] subnet in the agent's "
                    "configuration, and restart the agent",
                    overlap);
    return (state.defined || define(connection, network, subnet, error)) &&
           set_active(connection, network, TRUE, error);
}

/* While another MAC has a lease on the reserved address, dnsmasq offers a different one. */
static gboolean release_other_lease(virNetwork *running, const Network *network, const char *mac,
                                    const char *address, GError **error)
{
    virNetworkDHCPLease **leases = NULL;
    int count = virNetworkGetDHCPLeases(running, NULL, &leases, 0);
    gboolean ok = count >= 0 || fail_libvirt(error, "read the DHCP leases");
    for (int i = 0; i < count; i++) {
        if (ok && g_strcmp0(leases[i]->ipaddr, address) == 0 && leases[i]->mac &&
            !g_str_equal(leases[i]->mac, mac))
            ok = dhcp_release(subnet_gateway(network->subnet), g_ntohl(inet_addr(address)),
                              leases[i]->mac, error);
        virNetworkDHCPLeaseFree(leases[i]);
    }
    free(leases);
    return ok;
}

gboolean network_reserve(virConnect *connection, const Network *network, const char *mac,
                         const char *address, GError **error)
{
    if (!create_reservation_dir(network, error) ||
        !start_checked(connection, network, address, error))
        return FALSE;
    g_autoptr(virNetwork) running = virNetworkLookupByUUIDString(connection, network->uuid);
    return (running || fail_libvirt(error, "find the NAT network")) &&
           reservation_write(network, mac, address, error) &&
           release_other_lease(running, network, mac, address, error);
}

pid_t network_find_dnsmasq(const char *name)
{
    g_autofree char *file = g_strconcat(name, ".pid", NULL);
    g_autofree char *text = file_read_in("/run/libvirt/network", file);
    gint64 pid = 0;
    if (!text || !g_ascii_string_to_signed(text, 10, 1, G_MAXINT, &pid, NULL))
        return 0;
    /* The PID may have been reused. */
    g_autofree char *dir = g_strconcat("/proc/", text, NULL);
    g_autofree char *command = file_read_in(dir, "comm");
    return g_strcmp0(command, "dnsmasq") == 0 ? (pid_t)pid : -1;
}

GHashTable *network_leases(virConnect *connection, const Network *network, GError **error)
{
    g_autoptr(virNetwork) found = virNetworkLookupByUUIDString(connection, network->uuid);
    virNetworkDHCPLease **leases = NULL;
    int count = found ? virNetworkGetDHCPLeases(found, NULL, &leases, 0) : -1;
    if (count < 0) {
        fail_libvirt(error, "read the DHCP leases");
        return NULL;
    }
    GHashTable *granted = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    for (int i = 0; i < count; i++) {
        gint64 granted_s = leases[i]->expirytime - LEASE_S;
        if (leases[i]->mac)
            g_hash_table_insert(granted, g_strdup(leases[i]->mac),
                                g_memdup2(&granted_s, sizeof granted_s));
        virNetworkDHCPLeaseFree(leases[i]);
    }
    free(leases);
    return granted;
}
