#include "agent/config.h"

#include "agent/config_gpus.h"
#include "agent/config_host.h"
#include "agent/config_storage.h"
#include "api/client.h"
#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "vm/accelerator.h"

static const char *const settings[] = {
    "[agent] socket",           "[agent] state_dir",
    "[agent] keep_events",      "[agent] keep_operations",
    "[metrics] listen",         "[libvirt] uri",
    "[libvirt] accelerator",    "[network] name",
    "[network] subnet",         "[network] bridge",
    "[images] import_dirs",     "[images] proxy",
    "[images] no_proxy",        "[images] insecure_registries",
    "[images] stall_timeout",   "[images] max_size",
    "[storage-folders] NAME",   "[host] reserved_cpu",
    "[host] reserved_memory",   "[host] cpu_overcommit",
    "[host] memory_overcommit", "[host] dedicated_cpus",
    "[host] parallel_starts",   "[host] autoscale_interval",
    "[gpus] reserved",          "[gpus] handover_timeout",
    "[gpu-sets] NAME",          NULL,
};

static gboolean check_names(GKeyFile *file, GError **error)
{
    g_auto(GStrv) groups = g_key_file_get_groups(file, NULL);
    for (char **group = groups; *group; group++) {
        g_auto(GStrv) keys = g_key_file_get_keys(file, *group, NULL, NULL);
        for (char **key = keys; *key; key++) {
            g_autofree char *name = g_strdup_printf("[%s] %s", *group, *key);
            g_autofree char *all = g_strjoinv(", ", (char **)settings);
            if (text_index(settings, name) < 0 && !g_str_equal(*group, GPU_SETS_GROUP) &&
                !g_str_equal(*group, STORAGE_FOLDERS_GROUP))
                return fail(error, ERROR_INVALID, "%s is not a setting; use one of %s", name, all);
        }
    }
    return TRUE;
}

char *config_read_text(GKeyFile *file, const char *group, const char *key, const char *fallback)
{
    g_autofree char *text = g_key_file_get_value(file, group, key, NULL);
    return g_strdup(text && *g_strstrip(text) ? text : fallback);
}

gboolean config_read_whole(GKeyFile *file, const char *group, const char *key, unsigned most,
                           unsigned *value, GError **error)
{
    g_autofree char *text = config_read_text(file, group, key, NULL);
    guint64 number = *value;
    if (text && !g_ascii_string_to_unsigned(text, 10, 1, most, &number, NULL))
        return fail(error, ERROR_INVALID, "[%s] %s: \"%s\" is not a whole number from 1 to %u",
                    group, key, text, most);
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
    g_autofree char *subnet = config_read_text(file, "network", "subnet", "10.66.0.0/20");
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
    if (!subnet_parse(subnet, &config->subnet, error)) {
        g_prefix_error(error, "[network] subnet: ");
        return FALSE;
    }
    return config_check_absolute("[agent] state_dir", config->state_dir, error);
}

static gboolean read_file(GKeyFile *file, const char *path, GError **error)
{
    g_autofree char *text = NULL;
    return g_file_get_contents(path, &text, NULL, error) &&
           g_key_file_load_from_data(file, text_skip_bom(text), (gsize)-1, 0, error);
}

Config *config_load(const char *path, GError **error)
{
    if (!path)
        path = g_getenv("DVPNODE_CONFIG");
    if (text_is_empty(path))
        path = g_file_test(DEFAULT_CONFIG, G_FILE_TEST_EXISTS) ? DEFAULT_CONFIG : NULL;

    g_autoptr(GKeyFile) file = g_key_file_new();
    g_autoptr(Config) config = g_new0(Config, 1);
    if ((!path || read_file(file, path, error)) && check_names(file, error) &&
        read_settings(config, file, error) && config_read_host(config, file, error) &&
        config_read_gpus(config, file, error) && config_read_storage(config, file, error))
        return g_steal_pointer(&config);
    g_prefix_error(error, "%s: ", path ? path : "the configuration");
    return NULL;
}

void config_free(Config *config)
{
    g_free(config->socket);
    g_free(config->state_dir);
    g_free(config->metrics_listen);
    g_free(config->host.shared_cpus);
    g_free(config->libvirt_uri);
    g_free(config->bridge);
    g_free(config->network_name);
    g_strfreev(config->imports.folders);
    g_free(config->imports.proxy);
    g_free(config->imports.no_proxy);
    g_strfreev(config->imports.insecure_registries);
    g_clear_pointer(&config->disk_folders, g_hash_table_unref);
    g_strfreev(config->reserved_gpus);
    g_clear_pointer(&config->gpu_sets, g_ptr_array_unref);
    g_free(config);
}

const char *config_kvm_obstacle(const Config *config)
{
    if (config->accelerator == ACCELERATOR_TCG)
        return "the configuration sets accelerator=tcg";
    return config->accelerator == ACCELERATOR_AUTO ? accelerator_kvm_obstacle() : NULL;
}

const char *config_disk_folder(const Config *config, const char *name)
{
    return g_hash_table_lookup(config->disk_folders, name ? name : "");
}

char *config_folder_memory(const Config *config)
{
    return g_build_filename(config->state_dir, "folders", NULL);
}

char *config_cache_path(const Config *config, const char *id)
{
    return g_strdup_printf("%s/images/%s.img", config->state_dir, id);
}

char *config_work_folder(const Config *config, const char *uid)
{
    return g_strdup_printf("%s/images/%s.work", config->state_dir, uid);
}

char *config_machine_folder(const Config *config, const char *uid)
{
    return g_strdup_printf("%s/vms/%s", config->state_dir, uid);
}

char *config_gpu_folder(const Config *config)
{
    return g_build_filename(config->state_dir, "gpus", NULL);
}

gboolean config_create_folders(const Config *config, GError **error)
{
    static const char *const names[] = { "", "images", "disks", "folders", "vms", "gpus" };
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *path = g_build_filename(config->state_dir, names[i], NULL);
        if (!folder_create(path, error))
            return FALSE;
    }
    return TRUE;
}
