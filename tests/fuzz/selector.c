/* Fuzzes selectors. The input is a label selector and a field selector, one per line. */
#include "api/selector.h"

#include "tests/fuzz/fuzz.h"

static gboolean matches(const char *labels, const char *fields, const json_t *object)
{
    g_autoptr(Selector) selector = selector_parse(object_kind(object), labels, fields, NULL);
    g_assert_nonnull(selector);
    return selector_matches(selector, object);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_auto(GStrv) lines = fuzz_lines(data, size, 2);
    g_autoptr(json_t) object = object_new(KIND_EVENT, "default", "a");
    g_autoptr(GError) error = NULL;
    json_put(object, "metadata.labels", json_pack("{s:s, s:s, s:s}", "a", "b", "n", "5", "e", ""));
    g_autoptr(Selector) selector = selector_parse(object_kind(object), lines[0], lines[1], &error);
    g_assert_true(!selector != !error);
    if (!selector)
        return 0;

    gboolean is_match = selector_matches(selector, object);
    const char *only_name = selector_only_name(selector);
    g_assert_true(is_match == (matches(lines[0], NULL, object) && matches(NULL, lines[1], object)));
    g_assert_true(!is_match || !only_name || g_str_equal(only_name, "a"));
    return 0;
}
