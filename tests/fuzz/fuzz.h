#pragma once

#include <stdint.h>

#include "api/object.h"
#include "model/validate.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The input as exactly `count` texts. The last has all the lines that are left. */
static inline GStrv fuzz_lines(const uint8_t *data, size_t size, guint count)
{
    g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
    GStrv lines = g_strsplit(text, "\n", (int)count);
    guint had = g_strv_length(lines);
    lines = g_renew(char *, lines, count + 1);
    for (guint i = had; i <= count; i++)
        lines[i] = i < count ? g_strdup("") : NULL;
    return lines;
}

/* What has passed validation is sent back by clients, and must then pass again unchanged. */
static inline void fuzz_check_settled(const json_t *object)
{
    g_autoptr(json_t) again = json_deep_copy(object);
    g_autoptr(Problems) problems = problems_new();
    validate_object(again, problems);
    g_autofree char *causes = problems_join(problems, SEVERITY_ERROR);
    g_assert_cmpstr(causes, ==, "");
    g_assert_true(json_equal(object, again));
}
