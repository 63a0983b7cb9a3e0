/* Tests of shared strings. */
#include "base/shared_text.h"

#include "tests/unit/test.h"

TEST(equal_strings_are_stored_once_and_outlive_each_other)
{
    g_autofree char *text = g_strdup("text");
    const char *first = shared_text_new("text"), *second = shared_text_new(text);
    g_assert_true(first == second);
    shared_text_unref(first);
    g_assert_cmpstr(second, ==, "text");
    shared_text_unref(second);
}

static gpointer create_and_release(gpointer text)
{
    for (int i = 0; i < 50000; i++) {
        const char *shared = shared_text_new(text);
        g_assert_cmpstr(shared, ==, text);
        shared_text_unref(shared);
    }
    return NULL;
}

TEST(threads_may_release_a_string_while_others_create_it)
{
    GThread *threads[4];
    for (size_t i = 0; i < G_N_ELEMENTS(threads); i++)
        threads[i] = g_thread_new(NULL, create_and_release, "contended");
    for (size_t i = 0; i < G_N_ELEMENTS(threads); i++)
        g_thread_join(threads[i]);
}
