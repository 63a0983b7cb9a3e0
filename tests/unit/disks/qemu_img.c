#include "disks/qemu_img.h"
#include "base/error.h"
#include "tests/unit/test.h"

static void keep_line(const char *line, gpointer text)
{
    g_string_append(text, line);
}

/* A stand-in that tells its limit on memory, and then hangs. */
TEST(it_has_limits_on_memory_and_time)
{
    const char *folder = test_folder();
    g_autofree char *program = g_build_filename(folder, "qemu-img", NULL);
    g_autofree char *usual = g_strdup(g_getenv("PATH"));
    g_assert_true(g_file_set_contents_full(program, "#!/bin/sh\nulimit -d\nexec /bin/sleep 600\n",
                                           -1, G_FILE_SET_CONTENTS_NONE, 0755, NULL));
    g_setenv("PATH", folder, TRUE);

    g_autoptr(GString) said = g_string_new(NULL);
    g_autoptr(GError) error = NULL;
    QemuImg how = { .most_s = 2, .read_line = keep_line, .data = said };
    g_assert_false(qemu_img_run(&how, (const char *[]){ "info", NULL }, &error));
    g_setenv("PATH", usual, TRUE);
    g_assert_true(error_is(error, ERROR_INVALID));
    test_assert_contains(error->message, "limit of 2 s");
    g_assert_cmpstr(said->str, ==, "1048576");
}
