/* Fuzzes selectors. The input is a label selector and a field selector, one per line. */
#include "api/selector.h"

#include "tests/fuzz/fuzz.h"

static gboolean matches(const char *labels, const char *fields, const Object *object)
{
    g_autoptr(Selector) selector = selector_parse(object_kind(object), labels, fields, NULL);
    g_assert_nonnull(selector);
    return selector_matches(selector, object);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_auto(GStrv) lines = fuzz_lines(data, size, 2);
    g_autoptr(Object) object = object_new(KIND_EVENT, "default", "a");
    g_autoptr(GError) error = NULL;
    typed_set(&object->metadata.labels, &(TextMap){ (MapEntry[]){ { .key = "a", .value = "b" },
                                                                  { .key = "e", .value = "" },
                                                                  { .key = "n", .value = "5" } },
                                                    3 });
    g_autoptr(Selector) selector = selector_parse(object_kind(object), lines[0], lines[1], &error);
    g_assert_true(!selector != !error);
    if (!selector)
        return 0;

    gboolean is_match = selector_matches(selector, object);
    g_assert_true(is_match == (matches(lines[0], NULL, object) && matches(NULL, lines[1], object)));
    return 0;
}
