/* The check of the bridge, or of the NAT network. */
#include <ifaddrs.h>
#include <netinet/in.h>

#include "base/file.h"
#include "cli/inspect_checks.h"
#include "vm/network.h"

static json_t *check_bridge(const char *name)
{
    g_autofree char *folder = g_build_filename("/sys/class/net", name, NULL);
    g_autofree char *ports_folder = g_build_filename(folder, "brif", NULL);
    g_autoptr(GDir) ports = g_dir_open(ports_folder, 0, NULL);
    g_autofree char *flags = file_read_in(folder, "flags");
    g_autofree char *add = g_strdup_printf("ip link add %s up type bridge", name);
    g_autofree char *raise = g_strdup_printf("ip link set %s up", name);
    g_autofree char *join = g_strdup_printf("ip link set INTERFACE master %s", name);
    if (!flags)
        return check_result(CHECK_FAILED, add, "the bridge %s does not exist", name);
    if (!ports)
        return check_result(CHECK_FAILED,
                            "Set [network] bridge to one of: ip link show type bridge",
                            "%s is not a bridge", name);
    if (!(g_ascii_strtoull(flags, NULL, 16) & 1))
        return check_result(CHECK_FAILED, raise, "the bridge %s is down", name);
    if (!g_dir_read_name(ports))
        return check_result(CHECK_WARNING, join, "the bridge %s has no port", name);
    return check_result(CHECK_OK, NULL, "the bridge %s is up", name);
}

static guint32 number_of(const struct sockaddr *address)
{
    return g_ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr);
}

/* An interface other than `own` with addresses of the subnet, or NULL. */
static char *find_overlap(Subnet subnet, const char *own)
{
    struct ifaddrs *interfaces = NULL;
    if (getifaddrs(&interfaces) != 0)
        return NULL;
    char *name = NULL;
    for (struct ifaddrs *each = interfaces; each && !name; each = each->ifa_next) {
        if (!each->ifa_addr || each->ifa_addr->sa_family != AF_INET ||
            g_strcmp0(each->ifa_name, own) == 0)
            continue;
        guint32 mask = number_of(each->ifa_netmask) & G_MAXUINT32 << (32 - subnet.prefix);
        if (((number_of(each->ifa_addr) ^ subnet.base) & mask) == 0)
            name = g_strdup(each->ifa_name);
    }
    freeifaddrs(interfaces);
    return name;
}

static json_t *check_nat(const Evidence *evidence)
{
    const char *name = evidence->config->network_name;
    const Overview *libvirt = evidence->libvirt;
    Subnet subnet = evidence->config->subnet;
    g_autofree char *base = address_format(subnet.base);
    g_autofree char *rival = find_overlap(subnet, libvirt->network_bridge);
    g_autofree char *start = g_strconcat("virsh net-start ", name, NULL);
    g_autofree char *forwards = file_read_in("/proc/sys/net/ipv4", "ip_forward");
    if (rival)
        return check_result(CHECK_FAILED,
                            "Set another [network] subnet, then: systemctl restart dvpnode",
                            "the subnet %s/%u overlaps that of %s", base, subnet.prefix, rival);
    if (!libvirt->network_active && !g_file_test("/usr/sbin/dnsmasq", G_FILE_TEST_EXISTS))
        return check_result(CHECK_FAILED, "apt install dnsmasq-base",
                            "the NAT network needs dnsmasq");
    if (!libvirt->network_defined)
        return check_result(CHECK_SKIPPED, NULL, "the agent has yet to make the NAT network %s",
                            name);
    if (!libvirt->network_active)
        return check_result(CHECK_FAILED, start, "the NAT network %s is not active", name);
    if (network_find_dnsmasq(name) < 0)
        return check_result(CHECK_FAILED, "systemctl restart libvirtd",
                            "the dnsmasq of %s has died, so guests get no address", name);
    if (g_strcmp0(forwards, "0") == 0)
        return check_result(CHECK_FAILED, "sysctl -w net.ipv4.ip_forward=1",
                            "forwarding is off, so guests reach only this host");
    return check_result(CHECK_OK, NULL, "NAT, %s/%u on %s", base, subnet.prefix,
                        libvirt->network_bridge);
}

json_t *check_network(const Evidence *evidence)
{
    if (evidence->config->bridge)
        return check_bridge(evidence->config->bridge);
    return evidence->libvirt ? check_nat(evidence)
                             : check_result(CHECK_SKIPPED, NULL, "unknown without libvirt");
}
