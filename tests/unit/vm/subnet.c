#include "vm/subnet.h"
#include "tests/unit/test.h"

TEST(guests_get_neither_the_gateway_nor_the_broadcast)
{
    Subnet subnet;
    g_assert_true(subnet_parse("10.1.2.0/24", &subnet, NULL));
    g_assert_false(subnet_has_guest(subnet, "10.1.2.1"));
    g_assert_true(subnet_has_guest(subnet, "10.1.2.2"));
    g_assert_true(subnet_has_guest(subnet, "10.1.2.254"));
    g_assert_false(subnet_has_guest(subnet, "10.1.2.255"));
}

TEST(a_refusal_says_what_the_address_is)
{
    static const char *const rows[][2] = {
        { "10.1.2.0", "is the network address of the NAT network 10.1.2.0/24" },
        { "10.1.2.1", "is the host's address" },
        { "10.1.2.255", "is the broadcast address" },
        { "10.1.3.5",
          "is outside the NAT network 10.1.2.0/24; use one from 10.1.2.2 to 10.1.2.254" },
    };
    Subnet subnet;
    g_assert_true(subnet_parse("10.1.2.0/24", &subnet, NULL));
    g_assert_null(subnet_refuse_guest(subnet, "10.1.2.2"));
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *refusal = subnet_refuse_guest(subnet, rows[i][0]);
        test_assert_contains(refusal, rows[i][1]);
    }
}

TEST(a_wrong_subnet_is_refused)
{
    const char *const texts[] = { "10.0.0.0/8", "10.0.0.0/31", "10.0.0.0", "fd00::/24", "x/24" };
    Subnet subnet;
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_assert_false(subnet_parse(texts[i], &subnet, NULL));
}
