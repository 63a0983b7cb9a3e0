#include "vm/network.h"

#include <arpa/inet.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/file.h"
#include "base/lock.h"
#include "vm/lease.h"
#include "vm/reservation.h"
#include "vm/xml.h"

enum {
    LEASE_S = 3600,
};

static char *render(const Network *network)
{
    g_autofree char *gateway = address_format(subnet_gateway(network->subnet));
    g_autofree char *first = address_format(subnet_first_guest(network->subnet));
    g_autofree char *last = address_format(subnet_last_guest(network->subnet));

    g_autoptr(xmlDoc) document = xml_new("network", NULL);
    xmlNode *root = xmlDocGetRootElement(document);
    xml_add_text(root, "name", network->name, NULL);
    xml_add_text(root, "uuid", network->uuid, NULL);
    xml_add(root, "forward", "mode", "nat", NULL);
    xml_add(root, "bridge", "stp", "off", "delay", "0", NULL);
    xmlNode *ip =
        xml_add(root, "ip", "address", gateway, "prefix", XML_NUMBER(network->subnet.prefix), NULL);
    xmlNode *range = xml_add(xml_add(ip, "dhcp", NULL), "range", "start", first, "end", last, NULL);
    xml_add(range, "lease", "expiry", XML_NUMBER(LEASE_S), "unit", "seconds", NULL);

    xmlNode *options = xml_add(root, "options", NULL);
    xml_set_namespace(options, "dnsmasq", "http://libvirt.org/schemas/network/dnsmasq/1.0");
    g_autofree char *folder = reservation_folder(network);
    g_autofree char *reservations = g_strconcat("dhcp-hostsdir=", folder, NULL);
    xml_add(options, "option", "value", reservations, NULL);
    xml_add(options, "option", "value", "dhcp-ignore=tag:!known", NULL);
    /* Guests from one image may send the same client id. */
    xml_add(options, "option", "value", "dhcp-ignore-clid", NULL);
    /* Every address is reserved, and the check that one is free would cost each boot 3 s. */
    xml_add(options, "option", "value", "no-ping", NULL);
    return xml_print(document);
}

static gboolean check_subnet(virNetwork *found, const Network *network, GError **error)
{
    g_autoptr(xmlDoc) xml = xml_parse_and_free(virNetworkGetXMLDesc(found, 0));
    if (!xml)
        return fail_libvirt(error, "read the NAT network");
    g_autofree char *actual = xml_query(xml, "concat(/network/ip/@address, '/', //ip/@prefix)");
    g_autofree char *gateway = address_format(subnet_gateway(network->subnet));
    g_autofree char *wanted = g_strdup_printf("%s/%u", gateway, network->subnet.prefix);
    return g_str_equal(actual, wanted) ||
           fail(error, ERROR_FAILED,
                "the network %s has %s, and the configuration asks for %s; stop the machines, then "
                "run virsh net-destroy and net-undefine on it",
                network->name, actual, wanted);
}

static virNetwork *open_running(virConnect *connection, const Network *network, GError **error)
{
    static GMutex lock;
    LOCK_TO_END_OF_BLOCK(&lock);

    g_autoptr(virNetwork) found = virNetworkLookupByUUIDString(connection, network->uuid);
    if (!found && virGetLastErrorCode() == VIR_ERR_NO_NETWORK) {
        g_autofree char *xml = render(network);
        found = virNetworkDefineXML(connection, xml);
    }
    if (found && !check_subnet(found, network, error))
        return NULL;
    if (found && (virNetworkIsActive(found) == 1 || virNetworkCreate(found) == 0))
        return g_steal_pointer(&found);
    fail(error, ERROR_FAILED,
         "cannot start the NAT network: %s. Its name and subnet are set under [network] in the "
         "agent's configuration",
         virGetLastErrorMessage());
    return NULL;
}

static virNetwork *open_ready(virConnect *connection, const Network *network, GError **error)
{
    /* dnsmasq runs as nobody. */
    g_autofree char *folder = reservation_folder(network);
    if (g_mkdir_with_parents(folder, 0755) == 0 && chmod(folder, 0755) == 0)
        return open_running(connection, network, error);
    fail_errno(error, "cannot create the folder %s", folder);
    return NULL;
}

gboolean network_ensure(virConnect *connection, const Network *network, GError **error)
{
    g_autoptr(virNetwork) running = open_ready(connection, network, error);
    return running != NULL;
}

/* dnsmasq would rather offer another address than one that another MAC has leased. */
static gboolean end_other_lease(virNetwork *running, const Network *network, const char *mac,
                                const char *address, GError **error)
{
    virNetworkDHCPLease **leases = NULL;
    int count = virNetworkGetDHCPLeases(running, NULL, &leases, 0);
    gboolean ended = count >= 0 || fail_libvirt(error, "read the DHCP leases");
    for (int i = 0; i < count; i++) {
        if (ended && g_strcmp0(leases[i]->ipaddr, address) == 0 && leases[i]->mac &&
            !g_str_equal(leases[i]->mac, mac))
            ended = lease_release(subnet_gateway(network->subnet), g_ntohl(inet_addr(address)),
                                  leases[i]->mac, error);
        virNetworkDHCPLeaseFree(leases[i]);
    }
    free(leases);
    return ended;
}

gboolean network_reserve(virConnect *connection, const Network *network, const char *mac,
                         const char *address, GError **error)
{
    g_autoptr(virNetwork) running = open_ready(connection, network, error);
    return running && reservation_write(network, mac, address, error) &&
           end_other_lease(running, network, mac, address, error);
}

pid_t network_find_dnsmasq(const char *name)
{
    g_autofree char *file = g_strconcat(name, ".pid", NULL);
    g_autofree char *text = file_read_in("/run/libvirt/network", file);
    gint64 pid = 0;
    if (!text || !g_ascii_string_to_signed(text, 10, 1, G_MAXINT, &pid, NULL))
        return 0;
    /* Another process may have its id by now. */
    g_autofree char *folder = g_strconcat("/proc/", text, NULL);
    g_autofree char *command = file_read_in(folder, "comm");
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
