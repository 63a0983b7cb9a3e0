/* Tests the files that a migration receives from another host. */
#include "disks/received.h"

#include <sys/stat.h>

#include "api/quantity.h"
#include "base/error.h"
#include "disks/qemu_img.h"
#include "tests/unit/test.h"

#define QEMU_IMG(...)                                                                              \
    g_assert_true(qemu_img_run(&(QemuImg){ 0 }, (const char *[]){ __VA_ARGS__, NULL }, NULL))

static char *path_of(const char *name)
{
    return g_build_filename(test_dir(), name, NULL);
}

static void append_line(const char *line, gpointer text)
{
    g_string_append(text, line);
}

static json_t *info_of(const Disk *disk)
{
    g_autoptr(GString) output = g_string_new(NULL);
    g_assert_true(qemu_img_run(
        &(QemuImg){ .read_line = append_line, .data = output },
        (const char *[]){ "info", "--output=json", "-f", "qcow2", disk->path, NULL }, NULL));
    return json_loads(output->str, 0, NULL);
}

/* Receives an 8 MiB qcow2. In `options`, FOREIGN stands for a file that must not be reachable. */
static gboolean receive_qcow2(const Disk *disk, const char *options, GError **error)
{
    g_autofree char *sent = path_of("sent"), *foreign = path_of("foreign"), *bytes = NULL;
    g_autoptr(GString) all = g_string_new(options);
    g_string_replace(all, "FOREIGN", foreign, 0);
    QEMU_IMG("create", "-f", "raw", foreign, "8M");
    QEMU_IMG("create", "-f", "qcow2", "-o", all->str, sent, "8M");
    gsize length = 0;
    g_assert_true(g_file_get_contents(sent, &bytes, &length, NULL));
    g_assert_true(received_write(disk->path, 0, bytes, length, NULL));
    return received_publish(disk, (gint64)length, error);
}

static void assert_refused(const Disk *disk, const GError *error, const char *why)
{
    g_assert_true(error_is(error, ERROR_INVALID));
    test_assert_contains(error->message, why);
    g_assert_false(g_file_test(disk->path, G_FILE_TEST_EXISTS));
}

TEST(unsent_ranges_remain_holes)
{
    g_auto(Disk) disk = { path_of("disk"), "raw", 16 * MIB };
    g_assert_true(received_write(disk.path, 8 * MIB, "later", 5, NULL));
    g_assert_true(received_write(disk.path, 1, "early", 5, NULL));
    g_assert_false(g_file_test(disk.path, G_FILE_TEST_EXISTS));
    g_assert_true(received_publish(&disk, disk.size_bytes, NULL));
    g_assert_cmpint(disk_used_bytes(disk.path), <, 8 * MIB);

    g_autofree char *expected = g_malloc0(16 * MIB), *found = NULL;
    g_strlcpy(expected + 1, "early", 6);
    g_strlcpy(expected + 8 * MIB, "later", 6);
    gsize length = 0;
    g_assert_true(g_file_get_contents(disk.path, &found, &length, NULL));
    g_assert_cmpmem(found, length, expected, 16 * MIB);
}

TEST(a_file_with_no_data_is_created_with_private_permissions)
{
    g_auto(Disk) file = { path_of("nvram.fd") };
    g_assert_true(received_publish(&file, 4096, NULL));
    struct stat found;
    g_assert_cmpint(stat(file.path, &found), ==, 0);
    g_assert_cmpint(found.st_size, ==, 4096);
    g_assert_cmpint(found.st_mode & 0077, ==, 0);
}

TEST(an_overlay_is_rebased_onto_the_local_base)
{
    g_auto(Disk) disk = { path_of("disk"), "qcow2", 8 * MIB, FALSE, path_of("base"), "qcow2" };
    QEMU_IMG("create", "-f", "qcow2", disk.base_path, "8M");
    g_assert_true(receive_qcow2(&disk, "backing_file=FOREIGN,backing_fmt=raw", NULL));
    g_autoptr(json_t) info = info_of(&disk);
    g_assert_cmpstr(json_text_at(info, "backing-filename"), ==, disk.base_path);
    g_assert_cmpstr(json_text_at(info, "backing-filename-format"), ==, "qcow2");
}

TEST(a_disk_with_no_base_loses_the_backing_file_that_it_names)
{
    g_auto(Disk) disk = { path_of("disk"), "qcow2", 8 * MIB };
    g_assert_true(receive_qcow2(&disk, "backing_file=FOREIGN,backing_fmt=raw", NULL));
    g_autoptr(json_t) info = info_of(&disk);
    g_assert_cmpstr(json_text_at(info, "format"), ==, "qcow2");
    g_assert_null(json_at(info, "backing-filename"));
}

TEST(a_qcow2_with_a_data_file_is_refused)
{
    g_auto(Disk) disk = { path_of("disk"), "qcow2", 8 * MIB };
    g_autoptr(GError) error = NULL;
    g_assert_false(receive_qcow2(&disk, "data_file=FOREIGN", &error));
    assert_refused(&disk, error, "a data file");
}

TEST(a_disk_of_another_size_is_refused)
{
    g_auto(Disk) qcow2 = { path_of("qcow2"), "qcow2", 9 * MIB };
    g_autoptr(GError) error = NULL;
    g_assert_false(receive_qcow2(&qcow2, "compat=1.1", &error));
    assert_refused(&qcow2, error, "the disk's size");
    g_clear_error(&error);

    g_auto(Disk) raw = { path_of("raw"), "raw", 9 * MIB };
    g_assert_false(received_publish(&raw, 8 * MIB, &error));
    assert_refused(&raw, error, "the disk's size");
}
