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

TEST(a_wrong_subnet_is_refused)
{
    const char *const texts[] = { "10.0.0.0/8", "10.0.0.0/31", "10.0.0.0", "fd00::/24", "x/24" };
    Subnet subnet;
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_assert_false(subnet_parse(texts[i], &subnet, NULL));
}
