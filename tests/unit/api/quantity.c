/* Tests of quantity parsing and formatting. */
#include "api/quantity.h"
#include "api/formats.h"
#include "tests/unit/test.h"

TEST(decimal_and_binary_units_are_exact)
{
    g_assert_cmpint(quantity_bytes("4G"), ==, 4000000000);
    g_assert_cmpint(quantity_bytes("4Gi"), ==, 4294967296);
    g_assert_cmpint(quantity_bytes("1.5Gi"), ==, 1610612736);
    /* A double would lose the last digit. */
    g_assert_cmpint(quantity_bytes("9007199254740993"), ==, 9007199254740993);
    g_assert_cmpint(quantity_bytes("1500m"), ==, 2);
}

TEST(zero_negative_and_overflowing_sizes_are_errors)
{
    const char *const sizes[] = { "0", "0Gi", "-1Gi", "8Ei", "1e19", "1e999999999999", "4GB", "" };
    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
        g_autofree char *cause = format_check("size", sizes[i]);
        g_assert_nonnull(cause);
    }
}

TEST(formatting_and_parsing_agree)
{
    g_autoptr(GRand) random = test_random();
    for (int i = 0; i < 5000; i++) {
        gint64 bytes = (gint64)g_rand_int(random) << g_rand_int_range(random, 0, 31);
        g_autofree char *text = quantity_format(bytes);
        g_assert_cmpint(quantity_bytes(text), ==, bytes);
    }
}

TEST(conforms_to_kubernetes)
{
    g_autoptr(GPtrArray) rows = test_vectors("quantities.tsv");
    for (guint i = 0; i < rows->len; i++) {
        char **row = rows->pdata[i];
        gint64 expected = 0;
        gboolean is_size = g_str_equal(row[1], "yes") && g_str_equal(row[2], "yes") &&
                           g_ascii_string_to_signed(row[3], 10, 1, G_MAXINT64, &expected, NULL);
        g_autofree char *cause = format_check("size", row[0]);
        g_test_message("%s", row[0]);
        g_assert_cmpint(cause == NULL, ==, is_size);
        if (is_size)
            g_assert_cmpint(quantity_bytes(row[0]), ==, expected);
    }
}
