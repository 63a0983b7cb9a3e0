#include "vm/network.h"

#include "base/error.h"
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
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);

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

gboolean network_ensure(virConnect *connection, const Network *network, GError **error)
{
    g_autoptr(virNetwork) running = open_running(connection, network, error);
    return running != NULL;
}

static gboolean update(virNetwork *network, unsigned command, const char *mac, const char *address,
                       unsigned scope)
{
    g_autoptr(xmlDoc) host = xml_new("host", "mac", mac, "ip", address, NULL);
    g_autofree char *xml = xml_print(host);
    return virNetworkUpdate(network, command, VIR_NETWORK_SECTION_IP_DHCP_HOST, -1, xml, scope) ==
           0;
}

/* Reservations are made before every start, so only the running network needs them. */
gboolean network_reserve(virConnect *connection, const Network *network, const char *mac,
                         const char *address, GError **error)
{
    g_autoptr(virNetwork) running = open_running(connection, network, error);
    unsigned live = VIR_NETWORK_UPDATE_AFFECT_LIVE;
    return running && (update(running, VIR_NETWORK_UPDATE_COMMAND_ADD_LAST, mac, address, live) ||
                       update(running, VIR_NETWORK_UPDATE_COMMAND_MODIFY, mac, address, live) ||
                       fail_libvirt(error, "reserve the guest's address"));
}

gboolean network_release(virConnect *connection, const Network *network, const char *mac,
                         GError **error)
{
    g_autoptr(virNetwork) found = virNetworkLookupByUUIDString(connection, network->uuid);
    if (found &&
        update(found, VIR_NETWORK_UPDATE_COMMAND_DELETE, mac, NULL, VIR_NETWORK_UPDATE_AFFECT_LIVE))
        return TRUE;
    /* There is no such network, or no such reservation. */
    int code = virGetLastErrorCode();
    return code == VIR_ERR_NO_NETWORK || code == VIR_ERR_OPERATION_INVALID ||
           fail_libvirt(error, "release the guest's address");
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
