/* Tests the parsing and reloading of the configuration. */
#include "agent/config/settings.h"
#include "gpu/request.h"
#include "tests/unit/test.h"

static Config *load(const char *text, GError **error)
{
    g_autofree char *path = g_build_filename(test_dir(), "dvpnode.conf", NULL);
    g_assert_true(g_file_set_contents(path, text, -1, NULL));
    return config_load(path, error);
}

TEST(a_bom_and_crlf_line_ends_are_accepted)
{
    g_autoptr(Config) config = load("\xef\xbb\xbf# Ours\r\n[network]\r\nbridge = br0 \r\n"
                                    "[images]\r\nimport_dirs = /a; /b\r\n"
                                    "[gpus]\r\nreserved = 0000:3B:00.0; 10DE:2330;\r\n",
                                    NULL);
    g_assert_cmpstr(config->bridge, ==, "br0");
    g_assert_cmpstr(config->imports.dirs[1], ==, "/b");
    g_assert_cmpstrv(config->reserved_gpus,
                     ((const char *[]){ "0000:3b:00.0", "10de:2330", NULL }));
    g_assert_cmpstr(config->state_dir, ==, "/var/lib/dvpnode");
}

TEST(every_setting_is_accepted_and_an_empty_value_means_its_default)
{
    g_autoptr(Config) defaults = load("", NULL);
    for (const Setting *setting = config_settings; setting->name; setting++) {
        if (g_str_has_suffix(setting->name, ANY_KEY))
            continue;
        g_autofree char *text = g_strdelimit(g_strconcat(setting->name, "=", NULL), " ", '\n');
        g_autoptr(GError) error = NULL;
        g_autoptr(Config) config = load(text, &error);
        g_assert_no_error(error);
        gpointer field = setting_field(setting, config),
                 expected = setting_field(setting, defaults);
        if (setting->is_string)
            g_assert_cmpstr(*(char **)field, ==, *(char **)expected);
        if (setting->parse == value_unsigned) {
            g_assert_cmpuint(setting->size, ==, sizeof(unsigned));
            g_assert_cmpuint(*(unsigned *)field, ==, *(unsigned *)expected);
        }
    }
}

TEST(the_last_value_of_a_repeated_setting_counts)
{
    g_autoptr(Config) config =
        load("[host]\nparallel_starts=x\n[gpu-sets]\nleft=\nleft=0000:19:00.0\n"
             "[host]\nparallel_starts=2",
             NULL);
    g_assert_cmpuint(config->host.parallel_starts, ==, 2);
    g_assert_cmpuint(config->gpu_sets->len, ==, 1);
}

TEST(a_repeated_gpu_set_keeps_its_place_and_a_translated_key_is_ignored)
{
    g_autoptr(Config) config = load("[gpu-sets]\nleft=0000:19:00.0\nright=0000:1a:00.0\n"
                                    "left=0000:1b:00.0\ntray[0]=0000:1c:00.0",
                                    NULL);
    g_assert_cmpuint(config->gpu_sets->len, ==, 2);
    const GpuSet *first = config->gpu_sets->pdata[0];
    g_assert_cmpstr(first->addresses[0], ==, "0000:1b:00.0");
}

TEST(the_error_names_the_invalid_setting)
{
    static const char *const cases[][2] = {
        { "[network]\nbrige=br0",
          "dvpnode.conf:2: [network] brige is not a setting; did you mean [network] bridge?" },
        { "# Ours\r\n\r\n[nets]\r\nall=1",
          "dvpnode.conf:4: [nets] all is not a setting; use one of" },
        { "bridge=br0", "dvpnode.conf:1: bridge comes before any group" },
        { "[network]\n; bridge=br0",
          "dvpnode.conf:2: this line is not a [group], key=value or # comment" },
        { "[host]\nparallel_starts=2\n[agent]\n[host]\nparallel_starts = x",
          "dvpnode.conf:5: [host] parallel_starts: " },
        { "[agent]\nstate_dir=/srv/state # ours",
          "dvpnode.conf:2: a comment needs a line of its own" },
        { "[agent]\nstate_dir=/srv/state ; ours", "a comment needs a line of its own" },
        { "[network]\nbridge = \"br0\"", "dvpnode.conf:2: write the value without quotes" },
        { "[network]\nsubnet=10.0.0.0/8", "[network] subnet" },
        { "[libvirt]\naccelerator=xen", "is not auto, kvm or tcg" },
        { "[agent]\nstate_dir=state", "must be an absolute path" },
        { "[gpus]\nreserved=19:00.0", "[gpus] reserved: \"19:00.0\" is not a PCI address" },
        { "[host]\nreserved_cpu=half", "[host] reserved_cpu" },
        { "[host]\nreserved_memory=-1Gi", "[host] reserved_memory" },
        { "[host]\ncpu_overcommit=0.5", "[host] cpu_overcommit" },
        { "[host]\nmemory_overcommit=nan", "[host] memory_overcommit" },
        { "[host]\ndedicated_cpus=3-1", "is not a list of CPUs" },
        { "[host]\ndedicated_cpus=0-1023", "leave at least one" },
        { "[host]\nparallel_starts=0", "[host] parallel_starts" },
        { "[gpus]\nhandover_timeout=0", "[gpus] handover_timeout" },
        { "[gpu-sets]\nleft=10de:2330", "[gpu-sets] left: \"10de:2330\" is not a PCI address" },
        { "[gpu-sets]\nleft=", "[gpu-sets] left: is empty" },
        { "[gpu-sets]\n[left=0000:19:00.0", "write the name without brackets" },
        { "[gpu\tsets]", "dvpnode.conf:1: this line is not a [group]" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        g_assert_null(load(cases[i][0], &error));
        test_assert_contains(error->message, cases[i][1]);
    }
}

TEST(a_reload_keeps_settings_that_require_a_restart)
{
    g_autoptr(Config) running = load("", NULL);
    g_autoptr(Config) config =
        load("[agent]\nstate_dir=/other\nkeep_events=5\n[network]\nsubnet=10.1.0.0/24", NULL);
    g_autofree char *kept = config_keep_restart_settings(config, running);
    g_assert_cmpstr(kept, ==, "[agent] state_dir, [network] subnet");
    g_assert_cmpstr(config_disk_dir(config, NULL), ==, "/var/lib/dvpnode/disks");
    g_assert_cmpuint(config->subnet.base, ==, running->subnet.base);
    g_assert_cmpuint(config->keep_events_s, ==, 5);
    g_assert_null(config_keep_restart_settings(config, running));
}
