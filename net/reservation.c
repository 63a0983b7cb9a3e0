#include "net/reservation.h"

#include <arpa/inet.h>
#include <signal.h>

#include "base/file.h"
#include "base/lock.h"

/* dnsmasq reads each file that appears in this directory. Adding a reservation through libvirt
 * would rebuild the firewall, which takes as long as a start and disconnects the other guests. */
char *reservation_dir(const Network *network)
{
    return g_strconcat(NETWORK_LEASE_DIR "/", network->uuid, ".d/", NULL);
}

/* dnsmasq drops a removed reservation only when SIGHUP makes it reread them all. */
static void reload_dnsmasq(const Network *network)
{
    pid_t pid = network_find_dnsmasq(network->name);
    if (pid > 0)
        kill(pid, SIGHUP);
}

/* Most addresses are paired with the MAC derived from them, and dnsmasq may keep such a pair. */
static gboolean has_derived_mac(const Network *network, const char *reservation,
                                const char *address)
{
    g_autofree char *mac = address_mac(g_ntohl(inet_addr(address)), network->uuid);
    g_autofree char *derived = g_strconcat(mac, ",", address, NULL);
    return g_str_equal(reservation, derived);
}

/* Conflicts arise because a VM that gives up its address keeps the file until its next start. */
gboolean reservation_write(const Network *network, const char *mac, const char *address,
                           GError **error)
{
    static GMutex lock;
    LOCK_TO_END_OF_BLOCK(&lock);
    g_autofree char *dir = reservation_dir(network);
    g_autofree char *wanted = g_strconcat(mac, ",", address, NULL);
    g_autoptr(GDir) files = g_dir_open(dir, 0, error);
    if (!files)
        return FALSE;

    gboolean needs_reload = !has_derived_mac(network, wanted, address);
    for (const char *name; (name = g_dir_read_name(files));) {
        g_autofree char *old = file_read_in(dir, name);
        if (!old || g_str_equal(old, wanted) ||
            (!g_str_equal(name, mac) && !g_str_has_suffix(old, strchr(wanted, ','))))
            continue;
        g_autofree char *old_path = g_strconcat(dir, name, NULL);
        if (!file_remove(old_path, error))
            return FALSE;
        needs_reload = TRUE;
    }

    g_autofree char *path = g_strconcat(dir, mac, NULL);
    g_autofree char *line = g_strconcat(wanted, "\n", NULL);
    if (!g_file_set_contents_full(path, line, -1, G_FILE_SET_CONTENTS_NONE, 0644, error))
        return FALSE;
    if (needs_reload)
        reload_dnsmasq(network);
    return TRUE;
}

gboolean reservation_release(const Network *network, const char *mac, const char *address,
                             GError **error)
{
    g_autofree char *dir = reservation_dir(network);
    g_autofree char *path = g_strconcat(dir, mac, NULL);
    g_autofree char *old = file_read_in(dir, mac);
    if (!file_remove(path, error))
        return FALSE;
    if (old && !(address && has_derived_mac(network, old, address)))
        reload_dnsmasq(network);
    return TRUE;
}

GPtrArray *reservation_list_addresses(const Network *network)
{
    g_autofree char *dir = reservation_dir(network);
    g_autoptr(GDir) files = g_dir_open(dir, 0, NULL);
    GPtrArray *addresses = g_ptr_array_new_with_free_func(g_free);
    for (const char *name; files && (name = g_dir_read_name(files));) {
        g_autofree char *reservation = file_read_in(dir, name);
        const char *comma = reservation ? strchr(reservation, ',') : NULL;
        if (comma && subnet_has_guest(network->subnet, comma + 1))
            g_ptr_array_add(addresses, g_strdup(comma + 1));
    }
    return addresses;
}
