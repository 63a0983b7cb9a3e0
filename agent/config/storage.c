#include "agent/config/storage.h"

#include "api/formats.h"
#include "api/quantity.h"
#include "base/error.h"

enum {
    DEFAULT_STALL_TIMEOUT_S = 60,
    MAX_STALL_TIMEOUT_S = 3600,
};

static GStrv read_list(GKeyFile *file, const char *key)
{
    GStrv list = g_key_file_get_string_list(file, "images", key, NULL, NULL);
    for (char **each = list; each && *each; each++)
        g_strstrip(*each);
    return list ? list : g_new0(char *, 1);
}

static gboolean read_imports(ImportSettings *imports, GKeyFile *file, GError **error)
{
    g_autofree char *max = config_read_text(file, "images", "max_size", "2Ti");
    *imports = (ImportSettings){
        .dirs = read_list(file, "import_dirs"),
        .proxy = config_read_text(file, "images", "proxy", NULL),
        .no_proxy = config_read_text(file, "images", "no_proxy", NULL),
        .insecure_registries = read_list(file, "insecure_registries"),
        .stall_timeout_s = DEFAULT_STALL_TIMEOUT_S,
    };
    for (char **dir = imports->dirs; *dir; dir++)
        if (!config_check_absolute("[images] import_dirs", *dir, error))
            return FALSE;

    g_autofree char *problem = format_check("size", max);
    if (problem)
        return fail(error, ERROR_INVALID, "[images] max_size: %s", problem);
    imports->max_bytes = quantity_bytes(max);
    return config_read_unsigned(file, "images", "stall_timeout", MAX_STALL_TIMEOUT_S,
                                &imports->stall_timeout_s, error);
}

gboolean config_read_storage(Config *config, GKeyFile *file, GError **error)
{
    config->disk_dirs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_hash_table_insert(config->disk_dirs, g_strdup(""),
                        g_canonicalize_filename("disks", config->state_dir));

    g_auto(GStrv) names = g_key_file_get_keys(file, STORAGE_DIRS_GROUP, NULL, NULL);
    for (char **name = names; name && *name; name++) {
        g_autofree char *setting = g_strconcat("[" STORAGE_DIRS_GROUP "] ", *name, NULL);
        g_autofree char *path = config_read_text(file, STORAGE_DIRS_GROUP, *name, "");
        g_autofree char *problem = format_check("name", *name);
        if (problem)
            return fail(error, ERROR_INVALID, "%s: %s", setting, problem);
        if (!config_check_absolute(setting, path, error))
            return FALSE;
        g_hash_table_insert(config->disk_dirs, g_strdup(*name), g_canonicalize_filename(path, "/"));
    }
    return read_imports(&config->imports, file, error);
}
