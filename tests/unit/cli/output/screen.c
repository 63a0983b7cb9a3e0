/* Tests the measuring and truncation of text in terminal columns. */
#include "cli/output/screen.h"

#include "tests/unit/test.h"

TEST(text_is_measured_and_truncated_by_columns)
{
    g_assert_cmpint(screen_width("e\xcc\x81日本"), ==, 5);
    g_autofree char *whole = screen_truncate("日本語", 6), *cut = screen_truncate("日本語だ", 6);
    g_assert_cmpstr(whole, ==, "日本語");
    g_assert_cmpstr(cut, ==, "日...");
}
