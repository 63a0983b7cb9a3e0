/* Tests disk sizes and the creation of disk files. */
#include "disks/disk.h"
#include "api/quantity.h"
#include "tests/unit/test.h"

TEST(a_size_is_rounded_up_to_whole_mib)
{
    g_assert_cmpint(disk_capacity(1000000000, 0, NULL), ==, 954 * MIB);
    g_assert_cmpint(disk_capacity(0, 3 * MIB + 512, NULL), ==, 4 * MIB);
}

TEST(a_disk_smaller_than_its_image_is_refused_with_both_sizes)
{
    g_autoptr(GError) error = NULL;
    g_assert_cmpint(disk_capacity(GIB, 2 * GIB, &error), ==, 0);
    test_assert_contains(error->message, "1Gi");
    test_assert_contains(error->message, "2Gi");
}

TEST(an_existing_file_is_never_recreated)
{
    g_autofree char *path = g_build_filename(test_dir(), "disk", NULL);
    g_autofree char *content = NULL;
    g_assert_true(g_file_set_contents(path, "data", -1, NULL));
    g_assert_true(
        disk_create(&(Disk){ .path = path, .size_bytes = MIB }, &(Disk){ 0 }, NULL, NULL, NULL));
    g_assert_true(g_file_get_contents(path, &content, NULL, NULL));
    g_assert_cmpstr(content, ==, "data");
}
