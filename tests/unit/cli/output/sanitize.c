/* Tests the sanitizing of guest output. */
#include "cli/output/sanitize.h"

#include "tests/unit/test.h"

static char *sanitize_in_chunks(const GString *bytes, size_t chunk_size)
{
    g_autoptr(Sanitizer) sanitizer = sanitizer_new();
    GString *text = g_string_new(NULL);
    for (size_t at = 0; at < bytes->len; at += chunk_size) {
        g_autofree char *part =
            sanitizer_feed(sanitizer, bytes->str + at, MIN(chunk_size, bytes->len - at));
        g_string_append(text, part);
    }
    g_autofree char *rest = sanitizer_finish(sanitizer);
    return g_string_free(g_string_append(text, rest), FALSE);
}

TEST(escape_sequences_are_removed_and_characters_stay_intact)
{
    g_autoptr(GString) bytes = g_string_new("\033[1;31mé😀\033[0m\r\n\033]0;t\a");
    g_autofree char *text = sanitize_in_chunks(bytes, 1);
    g_assert_cmpstr(text, ==, "é😀\n\\u001b]0;t\\u0007");
}

TEST(result_is_safe_however_the_input_is_split)
{
    static const char alphabet[] = "\033\033[[c;1m \r\n\a\xc2\x9b\xe2\x82\xac\xf0\x9f\xff";
    g_autoptr(GRand) random = test_random();
    for (int round = 0; round < 300; round++) {
        g_autoptr(GString) bytes = g_string_new(NULL);
        while (bytes->len < 40)
            g_string_append_c(bytes, alphabet[g_rand_int_range(random, 0, sizeof alphabet)]);
        g_autofree char *whole = sanitize_in_chunks(bytes, bytes->len);
        g_autofree char *split = sanitize_in_chunks(bytes, (size_t)g_rand_int_range(random, 1, 4));
        g_assert_cmpstr(split, ==, whole);
        g_assert_true(g_utf8_validate(whole, -1, NULL));
        g_assert_null(strpbrk(whole, "\033\r\a"));
        g_assert_null(strstr(whole, "\xc2\x9b"));
    }
}
