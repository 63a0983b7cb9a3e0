#include "agent/config/listen_address.h"

#include <netinet/in.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"

static GSocketAddress *parse(const char *text)
{
    g_autoptr(GSocketConnectable) parsed =
        text_matches(text, "^([0-9.]+|\\[[0-9A-Fa-f:.]+\\]):[1-9][0-9]{0,4}$")
            ? g_network_address_parse(text, 0, NULL)
            : NULL;
    GNetworkAddress *endpoint = G_NETWORK_ADDRESS(parsed);
    g_autoptr(GInetAddress) host =
        endpoint ? g_inet_address_new_from_string(g_network_address_get_hostname(endpoint)) : NULL;
    return host ? g_inet_socket_address_new(host, g_network_address_get_port(endpoint)) : NULL;
}

gboolean listen_address_check(const char *setting, const char *text, unsigned example_port,
                              GError **error)
{
    g_autoptr(GSocketAddress) address = text ? parse(text) : NULL;
    if (address || !text)
        return TRUE;
    g_autofree char *quoted = text_quote(text);
    return fail(error, ERROR_INVALID,
                "%s: %s is not an IP address and a port; write 127.0.0.1:%u or [::1]:%u, or "
                "0.0.0.0:%u for every address",
                setting, quoted, example_port, example_port, example_port);
}

/* Uses IP_FREEBIND, because VMs must start after a host boot even if the address is not up yet. */
int listen_address_open(const char *setting, const char *text, GError **error)
{
    static const int yes = 1;
    struct sockaddr_storage native;
    g_autoptr(GSocketAddress) address = parse(text);
    if (!g_socket_address_to_native(address, &native, sizeof native, error))
        return -1;
    g_auto(Descriptor) fd = socket(native.ss_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) == 0 &&
        setsockopt(fd, IPPROTO_IP, IP_FREEBIND, &yes, sizeof yes) == 0 &&
        bind(fd, (struct sockaddr *)&native, sizeof native) == 0 && listen(fd, SOMAXCONN) == 0)
        return g_steal_fd(&fd);
    fail(error, ERROR_FAILED, "%s: cannot listen on %s: %s; set another address or port", setting,
         text, g_strerror(errno));
    return -1;
}
