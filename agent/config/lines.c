#include "agent/config/lines.h"

#include "agent/config/gpus.h"
#include "agent/config/storage.h"
#include "base/error.h"
#include "base/text.h"

static const char *const settings[] = {
    "[agent] socket",
    "[agent] state_dir",
    "[agent] keep_events",
    "[agent] keep_operations",
    "[agent] keep_etcd_disks",
    "[metrics] listen",
    "[libvirt] uri",
    "[libvirt] accelerator",
    "[network] name",
    "[network] subnet",
    "[network] bridge",
    "[images] import_dirs",
    "[images] proxy",
    "[images] no_proxy",
    "[images] insecure_registries",
    "[images] stall_timeout",
    "[images] max_size",
    "[storage-folders] NAME",
    "[host] reserved_cpu",
    "[host] reserved_memory",
    "[host] cpu_overcommit",
    "[host] memory_overcommit",
    "[host] dedicated_cpus",
    "[host] parallel_starts",
    "[host] autoscale_interval",
    "[gpus] reserved",
    "[gpus] handover_timeout",
    "[gpu-sets] NAME",
    "[migration] listen",
    "[migration] qemu_tls_dir",
    "[migration] bandwidth",
    "[migration] max_downtime_ms",
    "[migration] completion_timeout",
    "[migration] progress_timeout",
    "[migration] peer_timeout",
    "[migration] max_outgoing",
    "[migration] max_incoming",
    NULL,
};

static gboolean check_name(const char *group, const char *name, GError **error)
{
    if (text_index(settings, name) >= 0 || g_str_equal(group, GPU_SETS_GROUP) ||
        g_str_equal(group, STORAGE_DIRS_GROUP))
        return TRUE;
    const char *nearest = text_nearest(name, settings);
    g_autofree char *all = g_strjoinv(", ", (char **)settings);
    return nearest
               ? fail(error, ERROR_INVALID, "%s is not a setting; did you mean %s?", name, nearest)
               : fail(error, ERROR_INVALID, "%s is not a setting; use one of %s", name, all);
}

/* `group` tracks the current group, NULL at first. `name` is set only if the line is a setting. */
static gboolean read_line(char *line, char **group, char **name, GError **error)
{
    g_strstrip(line);
    if (!*line || *line == '#')
        return TRUE;
    if (text_matches(line, "^\\[[^][]+\\]$")) {
        g_free(*group);
        *group = g_strndup(line + 1, strlen(line) - 2);
        return TRUE;
    }
    /* The error does not quote the line, which may contain a proxy password. */
    if (!text_matches(line, "^[^=;]+="))
        return fail(error, ERROR_INVALID, "this line is not a [group], key=value or # comment");
    /* GLib would treat a trailing comment or quotes as part of the value, such as a path. */
    if (text_matches(line, "=.*\\s[#;]"))
        return fail(error, ERROR_INVALID,
                    "a comment needs a line of its own, and a list takes no space before a ;");
    if (text_matches(line, "^[^=]+=\\s*[\"']"))
        return fail(error, ERROR_INVALID, "write the value without quotes");
    line[strcspn(line, "=")] = '\0';
    if (!*group)
        return fail(error, ERROR_INVALID,
                    "%s comes before any group; put one such as [agent] above it",
                    g_strchomp(line));
    *name = g_strdup_printf("[%s] %s", *group, g_strchomp(line));
    return check_name(*group, *name, error);
}

GHashTable *config_lines_read(const char *path, const char *text, GError **error)
{
    g_autoptr(GHashTable) numbers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    g_autofree char *group = NULL;
    for (guint i = 0; lines[i]; i++) {
        g_autofree char *name = NULL;
        if (!read_line(lines[i], &group, &name, error)) {
            g_prefix_error(error, "%s:%u: ", path, i + 1);
            return NULL;
        }
        if (name)
            g_hash_table_insert(numbers, g_steal_pointer(&name), GUINT_TO_POINTER(i + 1));
    }
    return g_steal_pointer(&numbers);
}

void config_lines_prefix_error(GHashTable *lines, const char *path, GError **error)
{
    if (!error)
        return;
    g_autofree char *name = g_strndup((*error)->message, strcspn((*error)->message, ":"));
    guint line = GPOINTER_TO_UINT(g_hash_table_lookup(lines, name));
    if (line)
        g_prefix_error(error, "%s:%u: ", path, line);
    else
        g_prefix_error(error, "%s: ", path);
}
