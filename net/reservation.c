#include "net/reservation.h"

#include <arpa/inet.h>
#include <signal.h>

#include "base/file.h"
#include "base/lock.h"

/* dnsmasq reads each file that appears in this folder. libvirt's own way to add a reservation
 * rebuilds the firewall: that takes as long as a start, and cuts the other guests off meanwhile. */
char *reservation_dir(const Network *network)
{
    return g_strconcat(NETWORK_LEASE_DIR "/", network->uuid, ".d/", NULL);
}

/* dnsmasq forgets a reservation only when it is told to read them all again. */
static void forget_old_reservations(const Network *network)
{
    pid_t pid = network_find_dnsmasq(network->name);
    if (pid > 0)
        kill(pid, SIGHUP);
}

/* Most addresses go with the MAC that is made from them, and such a pair need not be forgotten. */
static gboolean is_usual(const Network *network, const char *reservation, const char *address)
{
    g_autofree char *mac = address_mac(g_ntohl(inet_addr(address)), network->uuid);
    g_autofree char *usual = g_strconcat(mac, ",", address, NULL);
    return g_str_equal(reservation, usual);
}

/* A machine that has given its address up keeps its reservation until its next start. */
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

    gboolean displaces = !is_usual(network, wanted, address);
    for (const char *name; (name = g_dir_read_name(files));) {
        g_autofree char *old = file_read_in(dir, name);
        if (!old || g_str_equal(old, wanted) ||
            (!g_str_equal(name, mac) && !g_str_has_suffix(old, strchr(wanted, ','))))
            continue;
        g_autofree char *old_path = g_strconcat(dir, name, NULL);
        if (!file_remove(old_path, error))
            return FALSE;
        displaces = TRUE;
    }

    g_autofree char *path = g_strconcat(dir, mac, NULL);
    g_autofree char *line = g_strconcat(wanted, "\n", NULL);
    if (!g_file_set_contents_full(path, line, -1, G_FILE_SET_CONTENTS_NONE, 0644, error))
        return FALSE;
    if (displaces)
        forget_old_reservations(network);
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
    if (old && !(address && is_usual(network, old, address)))
        forget_old_reservations(network);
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
