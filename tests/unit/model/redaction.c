/* Tests of URL redaction. */
#include "model/redaction.h"
#include "tests/unit/test.h"

TEST(parameters_are_hidden_after_any_separator)
{
    for (const char *separator = "?#;&"; *separator; separator++) {
        g_autofree char *text = g_strdup_printf("get http://h/a%ctoken=X?b=c; retry", *separator);
        g_autofree char *expected =
            g_strdup_printf("get http://h/a%c" HIDDEN "; retry", *separator);
        g_autofree char *safe = redact_urls(text);
        g_assert_cmpstr(safe, ==, expected);
    }
    g_autofree char *plain = redact_urls("get http://h/a; retry & wait");
    g_assert_cmpstr(plain, ==, "get http://h/a; retry & wait");
}

TEST(long_repetitive_text_takes_linear_time)
{
    const char *const units[] = {
        "a://", "a://;\"", "a://:", "a://a@", "/?:", "/", "a", ";", "a://? ",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
        g_autoptr(GString) text = g_string_new("@ ?a://");
        while (text->len < 250000)
            g_string_append(text, units[i]);
        gint64 start_us = g_get_monotonic_time();
        g_free(redact_urls(text->str));
        g_test_message("%s", units[i]);
        g_assert_cmpint((g_get_monotonic_time() - start_us) / G_USEC_PER_SEC, <, 3);
    }
}
