#include "net/subnet.h"

#include <arpa/inet.h>

#include "base/error.h"

gboolean address_parse(const char *text, guint32 *address)
{
    struct in_addr parsed;
    if (!text || inet_pton(AF_INET, text, &parsed) != 1)
        return FALSE;
    *address = ntohl(parsed.s_addr);
    return TRUE;
}

static guint32 host_mask(Subnet subnet)
{
    return subnet.prefix < 32 ? G_MAXUINT32 >> subnet.prefix : 0;
}

gboolean subnet_parse(const char *text, Subnet *subnet, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(text, "/", 2);
    guint64 prefix = 0;
    if (g_strv_length(parts) == 2 && address_parse(parts[0], &subnet->base) &&
        g_ascii_string_to_unsigned(parts[1], 10, 16, 30, &prefix, NULL)) {
        subnet->prefix = (unsigned)prefix;
        if ((subnet->base & host_mask(*subnet)) == 0)
            return TRUE;
    }
    return fail(error, ERROR_INVALID,
                "write an IPv4 network with a prefix from 16 to 30, such as 10.66.0.0/20");
}

Subnet subnet_around(guint32 address, unsigned prefix)
{
    return (Subnet){ address & ~host_mask((Subnet){ 0, prefix }), prefix };
}

char *subnet_format(Subnet subnet)
{
    g_autofree char *base = address_format(subnet.base);
    return g_strdup_printf("%s/%u", base, subnet.prefix);
}

gboolean subnet_is_known(Subnet subnet)
{
    return subnet.prefix != 0;
}

gboolean subnet_equal(Subnet a, Subnet b)
{
    return a.base == b.base && a.prefix == b.prefix;
}

gboolean subnet_overlaps(Subnet a, Subnet b)
{
    return ((a.base ^ b.base) & ~host_mask(a) & ~host_mask(b)) == 0;
}

guint32 subnet_gateway(Subnet subnet)
{
    return subnet.base + 1;
}

guint32 subnet_first_guest(Subnet subnet)
{
    return subnet.base + 2;
}

guint32 subnet_last_guest(Subnet subnet)
{
    return (subnet.base | host_mask(subnet)) - 1;
}

gboolean subnet_has_guest(Subnet subnet, const char *address)
{
    guint32 number;
    return address_parse(address, &number) && number >= subnet_first_guest(subnet) &&
           number <= subnet_last_guest(subnet);
}

char *subnet_guest_blocker(Subnet subnet, const char *address)
{
    if (subnet_has_guest(subnet, address))
        return NULL;
    guint32 number = 0;
    address_parse(address, &number);
    const char *what = (number & ~host_mask(subnet)) != subnet.base ? "outside"
                       : number == subnet_gateway(subnet)           ? "the host's address on"
                       : number == subnet.base                      ? "the network address of"
                                                                    : "the broadcast address of";
    g_autofree char *base = address_format(subnet.base);
    g_autofree char *first = address_format(subnet_first_guest(subnet));
    g_autofree char *last = address_format(subnet_last_guest(subnet));
    return g_strdup_printf("%s is %s the NAT network %s/%u; use one from %s to %s", address, what,
                           base, subnet.prefix, first, last);
}

char *address_format(guint32 address)
{
    return g_strdup_printf("%u.%u.%u.%u", address >> 24, address >> 16 & 0xff, address >> 8 & 0xff,
                           address & 0xff);
}

char *address_mac(guint32 address, const char *seed)
{
    g_autofree char *hex = g_compute_checksum_for_string(G_CHECKSUM_SHA256, seed, -1);
    return g_strdup_printf("52:%.2s:%.2s:%.2s:%02x:%02x", hex, hex + 2, hex + 4,
                           address >> 8 & 0xff, address & 0xff);
}
