/* Tests the back-off delays. */
#include "agent/runtime/backoff.h"
#include "tests/unit/test.h"

TEST(the_delay_doubles_up_to_its_limit)
{
    g_assert_cmpint(backoff_delay_s(1), ==, 1);
    g_assert_cmpint(backoff_delay_s(4), ==, 8);
    for (unsigned failures = 8; failures < 200; failures++)
        g_assert_cmpint(backoff_delay_s(failures), ==, BACKOFF_MAX_S);
}
