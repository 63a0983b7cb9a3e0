#include "cloudinit/cloud_config.h"

#include "base/text.h"

/* Without this rule, a later part's list of keys would replace an earlier part's. */
#define MERGE_RULE "merge_how: \"list(append)+dict(no_replace,recurse_dict,recurse_list)+str()\"\n"

/* Appends `text` as a double-quoted YAML string in pure ASCII, and a newline. */
static void append_quoted(GString *yaml, const char *text)
{
    g_string_append_c(yaml, '"');
    for (; *text; text = g_utf8_next_char(text)) {
        gunichar c = g_utf8_get_char(text);
        if (c == '"' || c == '\\' || c == '\n')
            g_string_append_printf(yaml, "\\%c", c == '\n' ? 'n' : (char)c);
        else if (c >= ' ' && c <= '~')
            g_string_append_c(yaml, (char)c);
        else
            g_string_append_printf(yaml, c > 0xffff ? "\\U%08x" : "\\u%04x", c);
    }
    g_string_append(yaml, "\"\n");
}

char *cloud_config_for_login(const GPtrArray *keys, const char *user)
{
    GString *yaml = g_string_new("#cloud-config\n");
    if (user)
        append_quoted(g_string_append(yaml, "user:\n  name: "), user);
    /* By default, stock images reject root's keys with a message to log in as another user. */
    if (g_strcmp0(user, "root") == 0)
        g_string_append(yaml, "disable_root: false\n");
    if (keys->len)
        g_string_append(yaml, "ssh_authorized_keys:\n");
    for (guint i = 0; i < keys->len; i++)
        append_quoted(g_string_append(yaml, "- "), keys->pdata[i]);
    return g_string_free(yaml, FALSE);
}

char *cloud_config_join(const GString *user_data, const char *login)
{
    if (!g_utf8_validate_len(user_data->str, user_data->len, NULL) ||
        !text_matches(user_data->str, "^(#cloud-config\\s|#!|#cloud-boothook|## template: jinja)"))
        return NULL;
    g_autofree char *last = g_strconcat(login, MERGE_RULE, NULL);
    GString *yaml = g_string_new("#cloud-config-archive\n");
    append_quoted(g_string_append(yaml, "- content: "), user_data->str);
    append_quoted(g_string_append(yaml, "- content: "), last);
    return g_string_free(yaml, FALSE);
}
