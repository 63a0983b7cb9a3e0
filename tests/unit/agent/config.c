#include "agent/config.h"
#include "tests/unit/test.h"

static Config *load(const char *text, GError **error)
{
    g_autofree char *path = g_build_filename(test_folder(), "dvpnode.conf", NULL);
    g_assert_true(g_file_set_contents(path, text, -1, NULL));
    return config_load(path, error);
}

TEST(a_file_saved_on_windows_reads_the_same)
{
    g_autoptr(Config) config = load("\xef\xbb\xbf# Ours\r\n[network]\r\nbridge = br0 \r\n"
                                    "[images]\r\nimport_dirs = /a; /b\r\n",
                                    NULL);
    g_assert_cmpstr(config->bridge, ==, "br0");
    g_assert_cmpstr(config->import_dirs[1], ==, "/b");
    g_assert_cmpstr(config->state_dir, ==, "/var/lib/dvpnode");
}

TEST(a_wrong_setting_is_named)
{
    static const char *const cases[][2] = {
        { "[network]\nbrige=br0", "[network] brige is not a setting" },
        { "[network]\nsubnet=10.0.0.0/8", "[network] subnet" },
        { "[libvirt]\naccelerator=xen", "is not auto, kvm or tcg" },
        { "[agent]\nstate_dir=state", "must be an absolute path" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        g_assert_null(load(cases[i][0], &error));
        test_assert_contains(error->message, cases[i][1]);
    }
}
