/* Fuzzes the parsing and formatting of quantities. The input is a quantity. */
#include "api/quantity.h"

#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_auto(GStrv) lines = fuzz_lines(data, size, 1);
    gint64 whole = 0, milli = 0, again = 0;
    QuantityResult result = quantity_parse(lines[0], &whole);
    QuantityResult milli_result = quantity_parse_milli(lines[0], &milli);
    g_assert_true((result == QUANTITY_MALFORMED) == (milli_result == QUANTITY_MALFORMED));
    if (milli_result == QUANTITY_OK) {
        g_assert_true(result == QUANTITY_OK);
        g_assert_cmpint(whole, ==, milli / 1000 + (milli % 1000 > 0) - (milli % 1000 < 0));
    }
    if (result != QUANTITY_OK || whole < 0)
        return 0;

    g_autofree char *exact = quantity_format(whole);
    g_assert_true(quantity_parse(exact, &again) == QUANTITY_OK && again == whole);
    g_assert_cmpint(quantity_round_up(whole, MIB) % MIB, ==, 0);
    g_free(quantity_format_roughly(whole));
    return 0;
}
