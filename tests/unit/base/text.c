/* Tests of text escaping, spelling suggestions and pattern matching. */
#include "base/text.h"
#include "tests/unit/test.h"

TEST(control_characters_cannot_reach_a_terminal)
{
    g_autofree char *shown = text_printable("a\x1b[2J\r\n\xc2\x9b\xff\t\xc3\xa9", "\t");
    g_assert_cmpstr(shown, ==, "a\\u001b[2J\\u000d\\n\\u009b\xef\xbf\xbd\t\xc3\xa9");
}

TEST(only_a_similar_word_gets_a_suggestion)
{
    const char *const words[] = { "bootloader", "memory", "cpu", NULL };
    g_assert_cmpstr(text_nearest("bootLoder", words), ==, "bootloader");
    g_assert_cmpstr(text_nearest("mem", words), ==, "memory");
    g_assert_null(text_nearest("firmware", words));
}

TEST(dollar_does_not_match_before_a_final_newline)
{
    g_assert_true(text_matches("50%", "^[0-9]+%$"));
    g_assert_false(text_matches("50%\n", "^[0-9]+%$"));
}
