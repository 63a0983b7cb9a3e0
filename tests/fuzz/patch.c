/* Fuzzes the patch formats. The input is an object and a patch, each as one line of JSON. */
#include "api/patch.h"

#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_auto(GStrv) lines = fuzz_lines(data, size, 2);
    g_autoptr(json_t) target = json_parse(lines[0], strlen(lines[0]), NULL);
    g_autoptr(json_t) patch = json_parse(lines[1], strlen(lines[1]), NULL);
    if (!json_is_object(target) || !patch)
        return 0;
    g_autoptr(json_t) original = json_deep_copy(target);
    g_autoptr(GError) error = NULL;

    g_autoptr(json_t) merged = patch_merge(target, patch);
    g_autoptr(json_t) twice = patch_merge(merged, patch);
    g_assert_true(json_equal(merged, twice));
    g_autoptr(json_t) between = patch_between(target, merged);
    g_autoptr(json_t) rebuilt = patch_merge(target, between);
    g_assert_true(json_equal(merged, rebuilt));

    json_decref(patch_merge_strategically(target, patch));
    g_autoptr(json_t) patched = patch_apply_operations(target, patch, &error);
    g_assert_true(!patched != !error);
    g_assert_false(json_is_deeper_than(patched, JSON_MAX_DEPTH));
    g_assert_true(json_equal(target, original));
    return 0;
}
