#include "agent/config/config.h"

#include "agent/config/gpus.h"
#include "agent/config/host.h"
#include "agent/config/lines.h"
#include "agent/config/listen_address.h"
#include "agent/config/migration.h"
#include "agent/config/storage.h"
#include "base/error.h"
#include "base/text.h"
#include "client/client.h"
#include "vm/accelerator.h"

char *config_read_text(GKeyFile *file, const char *group, const char *key, const char *fallback)
{
    g_autofree char *text = g_key_file_get_value(file, group, key, NULL);
    return g_strdup(text && *g_strstrip(text) ? text : fallback);
}

gboolean config_read_unsigned(GKeyFile *file, const char *group, const char *key, unsigned max,
                              unsigned *value, GError **error)
{
    g_autofree char *text = config_read_text(file, group, key, NULL);
    guint64 number = *value;
    if (text && !g_ascii_string_to_unsigned(text, 10, 1, max, &number, NULL))
        return fail(error, ERROR_INVALID,
                    "[%s] %s: \"%s\" is not a whole number from 1 to %u, with no unit; see man "
                    "dvpnode.conf",
                    group, key, text, max);
    *value = (unsigned)number;
    return TRUE;
}

gboolean config_check_absolute(const char *setting, const char *path, GError **error)
{
    return g_path_is_absolute(path) ||
           fail(error, ERROR_INVALID, "%s: \"%s\" must be an absolute path", setting, path);
}

static gboolean read_settings(Config *config, GKeyFile *file, GError **error)
{
    static const char *const accelerators[] = { "auto", "kvm", "tcg", NULL };
    const char *socket = g_getenv("DVPNODE_SOCKET");
    g_autofree char *accelerator = config_read_text(file, "libvirt", "accelerator", "auto");
    g_autofree char *subnet = config_read_text(file, "network", "subnet", NULL);
    config->socket =
        config_read_text(file, "agent", "socket", text_is_empty(socket) ? DEFAULT_SOCKET : socket);
    config->state_dir = config_read_text(file, "agent", "state_dir", "/var/lib/dvpnode");
    config->metrics_listen = config_read_text(file, "metrics", "listen", NULL);
    config->libvirt_uri = config_read_text(file, "libvirt", "uri", "qemu:///system");
    config->network_name = config_read_text(file, "network", "name", "dvpnode");
    config->bridge = config_read_text(file, "network", "bridge", NULL);

    int choice = text_index(accelerators, accelerator);
    if (choice < 0)
        return fail(error, ERROR_INVALID, "[libvirt] accelerator: \"%s\" is not auto, kvm or tcg",
                    accelerator);
    config->accelerator = (Accelerator)choice;
    if (subnet && !subnet_parse(subnet, &config->subnet, error)) {
        g_prefix_error(error, "[network] subnet: ");
        return FALSE;
    }
    return listen_address_check("[metrics] listen", config->metrics_listen, METRICS_PORT, error) &&
           config_check_absolute("[agent] state_dir", config->state_dir, error);
}

static gboolean parse_config(Config *config, const char *path, const char *text, GError **error)
{
    g_autoptr(GHashTable) lines = config_lines_read(path, text, error);
    g_autoptr(GKeyFile) file = g_key_file_new();
    if (!lines)
        return FALSE;
    if (g_key_file_load_from_data(file, text, (gsize)-1, 0, error) &&
        read_settings(config, file, error) && config_read_host(config, file, error) &&
        config_read_gpus(config, file, error) && config_read_storage(config, file, error) &&
        config_read_migration(config, file, error))
        return TRUE;
    config_lines_prefix_error(lines, path, error);
    return FALSE;
}

const char *config_named_path(const char *path)
{
    const char *variable = g_getenv("DVPNODE_CONFIG");
    return path || text_is_empty(variable) ? path : variable;
}

Config *config_load(const char *path, GError **error)
{
    g_autoptr(Config) config = g_new0(Config, 1);
    config->path = g_strdup(path);
    path = config_named_path(path);
    if (text_is_empty(path))
        path = g_file_test(DEFAULT_CONFIG, G_FILE_TEST_EXISTS) ? DEFAULT_CONFIG : NULL;

    g_autofree char *text = NULL;
    if (path && !g_file_get_contents(path, &text, NULL, error))
        return NULL;
    return parse_config(config, path ? path : "the configuration", text ? text_skip_bom(text) : "",
                        error)
               ? g_steal_pointer(&config)
               : NULL;
}

static void keep_running_value(GPtrArray *kept, const char *name, char **value, const char *running)
{
    if (g_strcmp0(*value, running) == 0)
        return;
    g_ptr_array_add(kept, (gpointer)name);
    g_free(*value);
    *value = g_strdup(running);
}

char *config_keep_restart_settings(Config *config, const Config *running)
{
    g_autoptr(GPtrArray) kept = g_ptr_array_new_null_terminated(0, NULL, TRUE);
    keep_running_value(kept, "[agent] socket", &config->socket, running->socket);
    keep_running_value(kept, "[agent] state_dir", &config->state_dir, running->state_dir);
    keep_running_value(kept, "[metrics] listen", &config->metrics_listen, running->metrics_listen);
    keep_running_value(kept, "[migration] listen", &config->migration.listen,
                       running->migration.listen);
    keep_running_value(kept, "[migration] qemu_tls_dir", &config->migration.qemu_tls_dir,
                       running->migration.qemu_tls_dir);
    keep_running_value(kept, "[libvirt] uri", &config->libvirt_uri, running->libvirt_uri);
    keep_running_value(kept, "[network] name", &config->network_name, running->network_name);
    keep_running_value(kept, "[network] bridge", &config->bridge, running->bridge);
    if (config->accelerator != running->accelerator)
        g_ptr_array_add(kept, "[libvirt] accelerator");
    if (!subnet_equal(config->subnet, running->subnet))
        g_ptr_array_add(kept, "[network] subnet");
    config->accelerator = running->accelerator;
    config->subnet = running->subnet;
    /* The default disk directory is inside the state directory, so it must not change either. */
    g_hash_table_insert(config->disk_dirs, g_strdup(""), g_strdup(config_disk_dir(running, NULL)));
    return kept->len ? g_strjoinv(", ", (char **)kept->pdata) : NULL;
}

void config_free(Config *config)
{
    g_free(config->path);
    g_free(config->socket);
    g_free(config->state_dir);
    g_free(config->metrics_listen);
    g_free(config->host.shared_cpus);
    g_free(config->migration.listen);
    g_free(config->migration.qemu_tls_dir);
    g_free(config->libvirt_uri);
    g_free(config->bridge);
    g_free(config->network_name);
    g_strfreev(config->imports.dirs);
    g_free(config->imports.proxy);
    g_free(config->imports.no_proxy);
    g_strfreev(config->imports.insecure_registries);
    g_clear_pointer(&config->disk_dirs, g_hash_table_unref);
    g_strfreev(config->reserved_gpus);
    g_clear_pointer(&config->gpu_sets, g_ptr_array_unref);
    g_free(config);
}

const char *config_kvm_blocker(const Config *config)
{
    if (config->accelerator == ACCELERATOR_TCG)
        return "the configuration sets accelerator=tcg";
    return config->accelerator == ACCELERATOR_AUTO ? accelerator_kvm_blocker() : NULL;
}
