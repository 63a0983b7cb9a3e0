/* The libFuzzer entry point, and helpers shared by the fuzz targets. */
#pragma once

#include <stdint.h>

#include "api/unstructured.h"
#include "model/validate.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Splits the input into exactly `count` strings, one per line. The last has all remaining lines. */
static inline GStrv fuzz_lines(const uint8_t *data, size_t size, guint count)
{
    g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
    GStrv lines = g_strsplit(text, "\n", (int)count);
    guint found = g_strv_length(lines);
    lines = g_renew(char *, lines, count + 1);
    for (guint i = found; i <= count; i++)
        lines[i] = i < count ? g_strdup("") : NULL;
    return lines;
}

/* Asserts that a validated object passes validation again unchanged, since clients send it back. */
static inline void fuzz_check_revalidation(const json_t *object)
{
    g_autoptr(json_t) again = json_deep_copy(object);
    g_autoptr(Problems) problems = problems_new();
    object_unref(validate_object(again, problems));
    g_autofree char *causes = problems_join(problems, SEVERITY_ERROR);
    g_assert_cmpstr(causes, ==, "");
    g_assert_true(json_equal(object, again));
}
