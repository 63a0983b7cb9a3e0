#include "agent/config/config.h"

#include "agent/config/lines.h"
#include "base/text.h"
#include "gpu/allocate.h"
#include "vm/accelerator.h"

static void gpu_set_free(gpointer data)
{
    GpuSet *set = data;
    g_free(set->name);
    g_strfreev(set->addresses);
    g_free(set);
}

static const char *default_of(const Setting *setting)
{
    const char *variable = setting->variable ? g_getenv(setting->variable) : NULL;
    return text_is_empty(variable) ? setting->fallback : variable;
}

/* `line` is NULL if the setting is absent. */
static gboolean set_value(Config *config, const Setting *setting, const ConfigLine *line,
                          GError **error)
{
    SettingValue value = {
        .name = line ? line->name : setting->name,
        .key = line ? line->key : NULL,
        .text = line && *line->text ? line->text : default_of(setting),
        .max = setting->max,
    };
    gpointer field = setting_field(setting, config);
    if (setting->is_string)
        *(char **)field = g_strdup(value.text);
    return !setting->parse || setting->parse(&value, field, error);
}

static gboolean read_setting(Config *config, const Setting *setting, const char *path,
                             const GPtrArray *lines, GError **error)
{
    gboolean needs_default = !g_str_has_suffix(setting->name, ANY_KEY);
    for (guint i = 0; i < lines->len; i++) {
        const ConfigLine *line = lines->pdata[i];
        if (line->setting != setting)
            continue;
        if (!set_value(config, setting, line, error)) {
            g_prefix_error(error, "%s:%u: ", path, line->number);
            return FALSE;
        }
        needs_default = FALSE;
    }
    return !needs_default || set_value(config, setting, NULL, error);
}

static gboolean parse_config(Config *config, const char *path, const char *text, GError **error)
{
    g_autoptr(GPtrArray) lines = config_lines_read(path, text, error);
    if (!lines)
        return FALSE;
    config->disk_dirs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    config->gpu_sets = g_ptr_array_new_with_free_func(gpu_set_free);
    for (const Setting *setting = config_settings; setting->name; setting++)
        if (!read_setting(config, setting, path, lines, error))
            return FALSE;
    g_hash_table_insert(config->disk_dirs, g_strdup(""),
                        g_canonicalize_filename("disks", config->state_dir));
    return TRUE;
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

/* Returns whether the value differed. */
static gboolean keep_running_value(const Setting *setting, Config *config, const Config *running)
{
    gpointer field = setting_field(setting, config);
    gconstpointer running_field = setting_field(setting, running);
    if (!setting->is_string) {
        gboolean differs = memcmp(field, running_field, setting->size) != 0;
        memcpy(field, running_field, setting->size);
        return differs;
    }
    char **text = field;
    g_autofree char *wanted = *text;
    *text = g_strdup(*(char *const *)running_field);
    return !text_equal(wanted, *text);
}

char *config_keep_restart_settings(Config *config, const Config *running)
{
    g_autoptr(GPtrArray) kept = g_ptr_array_new_null_terminated(0, NULL, TRUE);
    for (const Setting *setting = config_settings; setting->name; setting++)
        if (setting->needs_restart && keep_running_value(setting, config, running))
            g_ptr_array_add(kept, (gpointer)setting->name);
    /* The default disk directory is inside the state directory, so it must not change either. */
    g_hash_table_insert(config->disk_dirs, g_strdup(""), g_strdup(config_disk_dir(running, NULL)));
    return kept->len ? g_strjoinv(", ", (char **)kept->pdata) : NULL;
}

void config_free(Config *config)
{
    for (const Setting *setting = config_settings; setting->name; setting++)
        if (setting->is_string)
            g_free(*(char **)setting_field(setting, config));
    g_free(config->path);
    g_free(config->host.shared_cpus);
    g_strfreev(config->imports.dirs);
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
