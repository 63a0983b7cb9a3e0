#include "agent/config/lines.h"

#include "base/error.h"
#include "base/text.h"

static void line_free(gpointer data)
{
    ConfigLine *line = data;
    g_free(line->name);
    g_free(line->key);
    g_free(line->text);
    g_free(line);
}

static const Setting *find_setting(const char *group, const char *name, GError **error)
{
    g_autofree char *any_key = g_strdup_printf("[%s] " ANY_KEY, group);
    g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(0, NULL, TRUE);
    for (const Setting *setting = config_settings; setting->name; setting++) {
        if (g_str_equal(setting->name, name) || g_str_equal(setting->name, any_key))
            return setting;
        g_ptr_array_add(names, (gpointer)setting->name);
    }
    const char *nearest = text_nearest(name, (const char *const *)names->pdata);
    g_autofree char *all = g_strjoinv(", ", (char **)names->pdata);
    if (nearest)
        fail(error, ERROR_INVALID, "%s is not a setting; did you mean %s?", name, nearest);
    else
        fail(error, ERROR_INVALID, "%s is not a setting; use one of %s", name, all);
    return NULL;
}

/* A repeated setting keeps its first place, because the order of GPU sets breaks ties. */
static void put_line(GPtrArray *lines, ConfigLine *line)
{
    guint place = 0;
    while (place < lines->len &&
           !g_str_equal(((ConfigLine *)lines->pdata[place])->name, line->name))
        place++;
    if (place < lines->len)
        g_ptr_array_remove_index(lines, place);
    g_ptr_array_insert(lines, (gint)place, line);
}

static gboolean add_line(GPtrArray *lines, guint number, const char *group, const char *key,
                         const char *text, GError **error)
{
    g_autofree char *name = g_strdup_printf("[%s] %s", group, key);
    const Setting *setting = find_setting(group, name, error);
    if (!setting)
        return FALSE;
    /* In a key file, "key[de]" is a translation. A file that has one must still load. */
    if (text_matches(key, "^[^][]*[^][ ]\\[[\\w.@-]+\\]$")) {
        g_message("%s is ignored, because its name has brackets", name);
        return TRUE;
    }
    if (strpbrk(key, "[]"))
        return fail(error, ERROR_INVALID, "%s: write the name without brackets", name);
    ConfigLine *line = g_new(ConfigLine, 1);
    *line = (ConfigLine){ setting, g_steal_pointer(&name), g_strdup(key), g_strdup(text), number };
    put_line(lines, line);
    return TRUE;
}

/* `group` tracks the current group, NULL at first. */
static gboolean read_line(GPtrArray *lines, guint number, char *line, char **group, GError **error)
{
    g_strstrip(line);
    if (!*line || *line == '#')
        return TRUE;
    if (text_matches(line, "^\\[[^][[:cntrl:]]+\\]$")) {
        g_free(*group);
        *group = g_strndup(line + 1, strlen(line) - 2);
        return TRUE;
    }
    /* The error does not quote the line, which may contain a proxy password. */
    if (!text_matches(line, "^[^=;]+="))
        return fail(error, ERROR_INVALID, "this line is not a [group], key=value or # comment");
    /* A trailing comment or quotes would become part of the value, such as a path. */
    if (text_matches(line, "=.*\\s[#;]"))
        return fail(error, ERROR_INVALID,
                    "a comment needs a line of its own, and a list takes no space before a ;");
    if (text_matches(line, "^[^=]+=\\s*[\"']"))
        return fail(error, ERROR_INVALID, "write the value without quotes");
    char *equals = strchr(line, '=');
    *equals = '\0';
    if (!*group)
        return fail(error, ERROR_INVALID,
                    "%s comes before any group; put one such as [agent] above it",
                    g_strchomp(line));
    return add_line(lines, number, *group, g_strchomp(line), g_strchug(equals + 1), error);
}

GPtrArray *config_lines_read(const char *path, const char *text, GError **error)
{
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(line_free);
    g_auto(GStrv) texts = g_strsplit(text, "\n", -1);
    g_autofree char *group = NULL;
    for (guint i = 0; texts[i]; i++) {
        if (!read_line(lines, i + 1, texts[i], &group, error)) {
            g_prefix_error(error, "%s:%u: ", path, i + 1);
            return NULL;
        }
    }
    return g_steal_pointer(&lines);
}
