/* Tests of the choice of the default StorageClass. */
#include "model/storage_class.h"

#include "tests/unit/test.h"

static Object *add_class(GPtrArray *classes, const char *name, const char *is_default)
{
    Object *class = object_new(KIND_STORAGE_CLASS, NULL, name);
    object_annotate(class, DEFAULT_CLASS_ANNOTATION, is_default);
    g_ptr_array_add(classes, class);
    return class;
}

TEST(builtin_class_is_the_default_unless_another_is_marked)
{
    g_autoptr(GPtrArray) classes = object_array_new();
    add_class(classes, "fast", "false");
    g_assert_null(storage_class_default(classes));
    add_class(classes, BUILTIN_STORAGE_CLASS, NULL);
    g_assert_cmpstr(object_name(storage_class_default(classes)), ==, BUILTIN_STORAGE_CLASS);
}

TEST(first_marked_class_by_name_wins_in_any_order)
{
    g_autoptr(GPtrArray) classes = object_array_new();
    add_class(classes, BUILTIN_STORAGE_CLASS, "true");
    add_class(classes, "slow", "true");
    add_class(classes, "nvme", "true");
    add_class(classes, "tape", "true");
    g_assert_cmpstr(object_name(storage_class_default(classes)), ==, "nvme");
}

TEST(class_that_is_being_deleted_is_not_the_default)
{
    g_autoptr(GPtrArray) classes = object_array_new();
    Object *deleted = add_class(classes, "fast", "true");
    text_set(&deleted->metadata.deletion_timestamp, "2026-01-01T00:00:00Z");
    add_class(classes, BUILTIN_STORAGE_CLASS, "true");
    g_assert_cmpstr(object_name(storage_class_default(classes)), ==, BUILTIN_STORAGE_CLASS);
}
