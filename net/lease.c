#include "net/lease.h"

#include <arpa/inet.h>
#include <netinet/ether.h>

#include "base/error.h"
#include "base/file.h"

enum {
    DHCP_SERVER_PORT = 67,
    BOOT_REQUEST = 1,
    MAGIC_COOKIE = 0x63825363,
    OPTION_MESSAGE_TYPE = 53,
    OPTION_SERVER = 54,
    OPTION_END = 255,
    DHCP_RELEASE = 7,
};

/* A DHCP message (RFC 2131) with only the options that DHCPRELEASE needs. */
typedef struct __attribute__((packed)) {
    guint8 operation, hardware_type, hardware_length, hops;
    guint8 transaction[8];
    guint32 client;
    guint32 other_addresses[3];
    struct ether_addr mac;
    guint8 unused[10 + 64 + 128];
    guint32 cookie;
    guint8 type_option[3];
    guint8 server_option[2];
    guint32 server;
    guint8 end;
} DhcpRelease;

gboolean dhcp_release(guint32 server, guint32 address, const char *mac, GError **error)
{
    DhcpRelease release = {
        .operation = BOOT_REQUEST,
        .hardware_type = ARPHRD_ETHER,
        .hardware_length = ETH_ALEN,
        .client = htonl(address),
        .cookie = htonl(MAGIC_COOKIE),
        .type_option = { OPTION_MESSAGE_TYPE, 1, DHCP_RELEASE },
        .server_option = { OPTION_SERVER, sizeof server },
        .server = htonl(server),
        .end = OPTION_END,
    };
    ether_aton_r(mac, &release.mac);

    struct sockaddr_in to = { AF_INET, htons(DHCP_SERVER_PORT), { htonl(server) } };
    g_auto(Descriptor) fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    return (fd >= 0 &&
            sendto(fd, &release, sizeof release, 0, (struct sockaddr *)&to, sizeof to) > 0) ||
           fail_errno(error, "cannot release the DHCP lease of %s", mac);
}
