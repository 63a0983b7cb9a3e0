#include "cli/manifest/text.h"

#include <fcntl.h>

#include "base/error.h"
#include "base/file.h"
#include "base/json.h"
#include "base/text.h"

GPtrArray *manifest_files(const char *path, GError **error)
{
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(g_free);
    if (g_str_equal(path, "-") || !g_file_test(path, G_FILE_TEST_IS_DIR)) {
        g_ptr_array_add(files, g_strdup(path));
        return g_steal_pointer(&files);
    }
    g_autoptr(GDir) dir = g_dir_open(path, 0, error);
    if (!dir)
        return NULL;
    for (const char *name; (name = g_dir_read_name(dir));)
        if (text_matches(name, "^[^.].*\\.(?i:ya?ml|json)$"))
            g_ptr_array_add(files, g_build_filename(path, name, NULL));
    if (files->len == 0) {
        fail(error, ERROR_NOT_FOUND, "the directory %s holds no .yaml, .yml or .json file", path);
        return NULL;
    }
    g_ptr_array_sort(files, text_compare_items);
    return g_steal_pointer(&files);
}

static gboolean read_bounded(const char *path, GString *text, GError **error)
{
    g_auto(Descriptor) fd =
        g_str_equal(path, "-") ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    char block[64 * 1024];
    for (ssize_t length; (length = fd < 0 ? -1 : read(fd, block, sizeof block)) != 0;) {
        if (length < 0)
            return fail_errno(error, "cannot read %s", path);
        if (g_string_append_len(text, block, length)->len > JSON_MAX_BYTES)
            return fail(error, ERROR_TOO_LARGE, "%s is larger than 3 MiB; split it", path);
    }
    return TRUE;
}

static gboolean join_surrogates(const GMatchInfo *match, GString *result,
                                gpointer data G_GNUC_UNUSED)
{
    g_autofree char *escape = g_match_info_fetch(match, 0);
    if (escape[1] == 'u')
        g_string_append_printf(result, "\\U%08lx",
                               0x10000 + ((strtoul(escape + 2, NULL, 16) & 0x3ff) << 10) +
                                   (strtoul(escape + 8, NULL, 16) & 0x3ff));
    else
        g_string_append(result, escape);
    return FALSE;
}

/* Converts the parts of JSON that are not valid YAML: surrogate pairs, and concatenated values as
 * jq prints them. Returns NULL if the text is not JSON. */
static char *json_as_yaml(const char *text)
{
    g_autoptr(GString) yaml = g_string_new(NULL);
    for (const char *end = text + strlen(text);;) {
        size_t blank = strspn(text, " \t\r\n");
        for (; blank > 0; blank--)
            if (*text++ == '\n')
                g_string_append_c(yaml, '\n');
        if (text == end)
            break;
        json_error_t parsed;
        g_autoptr(json_t) value =
            json_loadb(text, (size_t)(end - text), JSON_DISABLE_EOF_CHECK, &parsed);
        if (!value)
            return NULL;
        g_string_append(yaml, yaml->len && yaml->str[yaml->len - 1] != '\n' ? "\n--- " : "--- ");
        g_string_append_len(yaml, text, parsed.position);
        text += parsed.position;
    }
    g_autoptr(GRegex) escapes =
        g_regex_new("\\\\(\\\\|ud[89ab]..\\\\ud...)", G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    return g_regex_replace_eval(escapes, yaml->str, -1, 0, 0, join_surrogates, NULL, NULL);
}

GString *manifest_text(const char *path, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    if (!read_bounded(path, text, error))
        return NULL;
    /* Text with NUL bytes is either UTF-16, which libyaml decodes itself, or binary data. */
    if (strlen(text->str) != text->len)
        return g_steal_pointer(&text);

    g_autofree char *yaml = json_as_yaml(text_skip_bom(text->str));
    if (yaml)
        return g_string_new(yaml);
    /* Files that were joined with cat can have byte order marks in the middle. */
    g_autoptr(GRegex) boms = g_regex_new("^\xef\xbb\xbf", G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autofree char *without_boms = g_regex_replace_literal(boms, text->str, -1, 0, "", 0, NULL);
    return g_string_new(without_boms);
}
