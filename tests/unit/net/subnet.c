/* Tests subnet parsing, guest address ranges and the search for a free subnet. */
#include "net/subnet.h"
#include "net/routes.h"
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

TEST(the_blocker_says_why_a_guest_cannot_have_an_address)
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
    g_assert_null(subnet_guest_blocker(subnet, "10.1.2.2"));
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *blocker = subnet_guest_blocker(subnet, rows[i][0]);
        test_assert_contains(blocker, rows[i][1]);
    }
}

TEST(an_invalid_subnet_is_rejected)
{
    const char *const texts[] = { "10.0.0.0/8", "10.0.0.0/31", "10.0.0.0", "fd00::/24", "x/24" };
    Subnet subnet;
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_assert_false(subnet_parse(texts[i], &subnet, NULL));
}

static Subnet range_of(const char *address, unsigned prefix)
{
    guint32 number = 0;
    g_assert_true(address_parse(address, &number));
    return subnet_around(number, prefix);
}

TEST(only_a_null_route_that_is_wider_leaves_the_subnet_free)
{
    static const struct {
        const char *address;
        unsigned prefix;
        gboolean is_null_route, overlaps;
    } rows[] = {
        { "10.66.15.255", 32, FALSE, TRUE }, { "10.66.16.0", 32, FALSE, FALSE },
        { "10.200.0.1", 8, FALSE, TRUE },    { "10.200.0.1", 8, TRUE, FALSE },
        { "10.66.1.0", 26, TRUE, TRUE },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        UsedRange used = { range_of(rows[i].address, rows[i].prefix), "it", rows[i].is_null_route };
        g_autoptr(GPtrArray) ranges = g_ptr_array_new();
        g_ptr_array_add(ranges, &used);
        g_autofree char *overlap = routes_find_overlap(ranges, range_of("10.66.0.0", 20));
        g_assert_cmpint(overlap != NULL, ==, rows[i].overlaps);
    }
}

TEST(the_search_for_a_free_subnet_tries_each_private_range)
{
    UsedRange taken[] = { { range_of("10.0.0.0", 8), "a" },
                          { range_of("172.16.0.0", 12), "b" },
                          { range_of("192.168.0.0", 16), "c" },
                          { range_of("198.18.0.0", 15), "d" } };
    static const char *const chosen[] = { "10.66.0.0/20", "172.22.0.0/20", "192.168.128.0/20",
                                          "198.18.0.0/20" };
    g_autoptr(GPtrArray) ranges = g_ptr_array_new();
    for (size_t i = 0; i < G_N_ELEMENTS(taken); i++) {
        g_autofree char *text = subnet_format(routes_find_free_subnet(ranges));
        g_assert_cmpstr(text, ==, chosen[i]);
        g_ptr_array_add(ranges, &taken[i]);
    }
    g_assert_false(subnet_is_known(routes_find_free_subnet(ranges)));
}
