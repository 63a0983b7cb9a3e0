/* The layout of the state directory, which is part of the stored format. */
#include "agent/config/config.h"
#include "base/file.h"

const char *config_disk_dir(const Config *config, const char *name)
{
    return g_hash_table_lookup(config->disk_dirs, name ? name : "");
}

char *config_known_dirs_path(const Config *config)
{
    return g_build_filename(config->state_dir, "folders", NULL);
}

char *config_cache_path(const Config *config, const char *id)
{
    return g_strdup_printf("%s/images/%s.img", config->state_dir, id);
}

char *config_work_dir(const Config *config, const char *uid)
{
    return g_strdup_printf("%s/images/%s.work", config->state_dir, uid);
}

char *config_machine_dir(const Config *config, const char *uid)
{
    return g_strdup_printf("%s/vms/%s", config->state_dir, uid);
}

char *config_gpu_dir(const Config *config)
{
    return g_build_filename(config->state_dir, "gpus", NULL);
}

gboolean config_create_dirs(const Config *config, GError **error)
{
    static const char *const names[] = { "",    "images", "disks",     "folders",
                                         "vms", "gpus",   RECOVERY_DIR };
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *path = g_build_filename(config->state_dir, names[i], NULL);
        if (!dir_create(path, error))
            return FALSE;
    }
    return TRUE;
}
