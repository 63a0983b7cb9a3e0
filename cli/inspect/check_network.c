/* The host check for the Linux bridge or the NAT network. */
#include "base/file.h"
#include "cli/inspect/checks.h"
#include "net/network.h"

static HostCheck *check_bridge(const char *name)
{
    g_autofree char *dir = g_build_filename("/sys/class/net", name, NULL);
    g_autofree char *ports_dir = g_build_filename(dir, "brif", NULL);
    g_autoptr(GDir) ports = g_dir_open(ports_dir, 0, NULL);
    g_autofree char *flags = file_read_in(dir, "flags");
    g_autofree char *create_fix = g_strdup_printf("ip link add %s up type bridge", name);
    g_autofree char *up_fix = g_strdup_printf("ip link set %s up", name);
    g_autofree char *port_fix = g_strdup_printf("ip link set INTERFACE master %s", name);
    if (!flags)
        return check_result(CHECK_RESULT_FAILED, create_fix, "the bridge %s does not exist", name);
    if (!ports)
        return check_result(CHECK_RESULT_FAILED,
                            "Set [network] bridge to one of: ip link show type bridge",
                            "%s is not a bridge", name);
    if (!(g_ascii_strtoull(flags, NULL, 16) & 1))
        return check_result(CHECK_RESULT_FAILED, up_fix, "the bridge %s is down", name);
    if (!g_dir_read_name(ports))
        return check_result(CHECK_RESULT_WARNING, port_fix, "the bridge %s has no port", name);
    return check_result(CHECK_RESULT_OK, NULL, "the bridge %s is up", name);
}

/* Returns NULL if the subnet has no problem. If the network is not defined and no subnet is
 * configured, checks the subnet in the Host's status. */
static HostCheck *check_subnet(const Snapshot *snapshot, const NetworkState *network)
{
    Subnet configured = snapshot->config->subnet, subnet = network->subnet;
    const char *recorded = inspect_snapshot_host(snapshot)->status.network.subnet;
    if (!network->defined && !subnet_is_known(configured) && recorded)
        subnet_parse(recorded, &subnet, NULL);

    g_autofree char *blocker = network_state_change_blocker(network, configured);
    g_autofree char *configured_overlap =
        blocker ? routes_find_overlap(network->used, configured) : NULL;
    if (blocker)
        return check_result(CHECK_RESULT_FAILED,
                            configured_overlap ? NETWORK_OVERLAP_TIP : NETWORK_CHANGE_TIP, "%s",
                            blocker);
    if (network->defined && subnet_is_known(configured) && !subnet_equal(configured, subnet)) {
        g_autofree char *present = subnet_format(subnet), *wanted = subnet_format(configured);
        return check_result(CHECK_RESULT_FAILED, "systemctl restart dvpnode",
                            "the NAT network has %s, and the configuration asks for %s", present,
                            wanted);
    }
    g_autofree char *overlap =
        subnet_is_known(subnet) ? routes_find_overlap(network->used, subnet) : NULL;
    if (overlap)
        return check_result(CHECK_RESULT_FAILED, NETWORK_OVERLAP_TIP, "%s, %s", overlap,
                            network->active ? "and the NAT network is active"
                                            : "so the NAT network is not started");
    if (!subnet_is_known(subnet) && !subnet_is_known(configured) &&
        !subnet_is_known(routes_find_free_subnet(network->used)))
        return check_result(CHECK_RESULT_FAILED, NETWORK_OVERLAP_TIP,
                            "each subnet that the agent would choose overlaps the host's routes");
    return NULL;
}

static HostCheck *check_nat(const Snapshot *snapshot)
{
    const char *name = snapshot->config->network_name;
    const NetworkState *network = &snapshot->network;
    if (snapshot->network_error)
        return check_result(CHECK_RESULT_FAILED, "systemctl restart libvirtd", "%s",
                            snapshot->network_error->message);
    HostCheck *problem = check_subnet(snapshot, network);
    if (problem)
        return problem;

    g_autofree char *subnet = subnet_format(network->subnet);
    g_autofree char *ip_forward = file_read_in("/proc/sys/net/ipv4", "ip_forward");
    if (!network->active && !g_file_test("/usr/sbin/dnsmasq", G_FILE_TEST_EXISTS))
        return check_result(CHECK_RESULT_FAILED, "apt install dnsmasq-base",
                            "the NAT network needs dnsmasq");
    if (!network->defined)
        return check_result(CHECK_RESULT_SKIPPED, NULL,
                            "the agent has not yet created the NAT network %s", name);
    if (!network->active)
        return check_result(CHECK_RESULT_FAILED, "systemctl restart dvpnode",
                            "the NAT network %s (%s) is not active", name, subnet);
    if (network_find_dnsmasq(name) < 0)
        return check_result(CHECK_RESULT_FAILED, "systemctl restart libvirtd",
                            "the dnsmasq of %s has died, so guests get no address", name);
    if (g_strcmp0(ip_forward, "0") == 0)
        return check_result(CHECK_RESULT_FAILED, "sysctl -w net.ipv4.ip_forward=1",
                            "forwarding is off, so guests reach only this host");
    return check_result(CHECK_RESULT_OK, NULL, "NAT, %s on %s", subnet, network->bridge);
}

HostCheck *check_network(const Snapshot *snapshot)
{
    if (snapshot->config->bridge)
        return check_bridge(snapshot->config->bridge);
    return snapshot->libvirt ? check_nat(snapshot)
                             : check_result(CHECK_RESULT_SKIPPED, NULL, "unknown without libvirt");
}
