#include "base/text.h"

enum {
    MAX_WORD_BYTES = 64,
    MAX_QUOTE_BYTES = 80,
};

gboolean text_equal(const char *a, const char *b)
{
    return g_strcmp0(a, b) == 0;
}

gboolean text_is_empty(const char *text)
{
    return !text || !*text;
}

const char *text_or_null(const char *text)
{
    return text_is_empty(text) ? NULL : text;
}

gboolean text_is_true(const char *text)
{
    return text && g_ascii_strcasecmp(text, "true") == 0;
}

gboolean text_is_false(const char *text)
{
    return text && g_ascii_strcasecmp(text, "false") == 0;
}

const char *text_skip_bom(const char *text)
{
    return g_str_has_prefix(text, "\xef\xbb\xbf") ? text + 3 : text;
}

int text_index(const char *const *choices, const char *text)
{
    for (int i = 0; text && choices[i]; i++)
        if (g_str_equal(choices[i], text))
            return i;
    return -1;
}

size_t text_distance(const char *a, const char *b)
{
    size_t length = strnlen(b, MAX_WORD_BYTES);
    size_t row[MAX_WORD_BYTES + 1] = { 0 };
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (; *a; a++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t replaced = diagonal + (g_ascii_tolower(*a) != g_ascii_tolower(b[j - 1]));
            diagonal = row[j];
            row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

const char *text_nearest(const char *text, const char *const *choices)
{
    size_t length = strlen(text);
    if (length > MAX_WORD_BYTES)
        return NULL;

    const char *nearest = NULL;
    size_t min = MAX(2, length / 3) + 1;
    for (; *choices; choices++) {
        size_t distance = text_distance(text, *choices);
        if (distance > 2 && length >= 3 && g_str_has_prefix(*choices, text))
            distance = 2;
        if (distance < min) {
            min = distance;
            nearest = *choices;
        }
    }
    return nearest;
}

char *text_printable(const char *text, const char *keep)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    GString *result = g_string_new(NULL);
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar c = g_utf8_get_char(at);
        gboolean hidden = g_unichar_iscntrl(c) || g_unichar_type(c) == G_UNICODE_FORMAT;
        if (!hidden || (c < 0x80 && strchr(keep, (int)c)))
            g_string_append_unichar(result, c);
        else if (c == '\n')
            g_string_append(result, "\\n");
        else
            g_string_append_printf(result, "\\u%04x", c);
    }
    return g_string_free(result, FALSE);
}

char *text_quote(const char *text)
{
    g_autofree char *start = g_strndup(text, MAX_QUOTE_BYTES);
    g_autofree char *printable = text_printable(start, "");
    return g_strdup_printf("\"%s%s\"", printable, text[strlen(start)] ? "..." : "");
}

gboolean text_matches(const char *text, const char *pattern)
{
    static GMutex lock;
    static GHashTable *compiled;

    g_mutex_lock(&lock);
    if (!compiled)
        compiled = g_hash_table_new(g_str_hash, g_str_equal);
    GRegex *regex = g_hash_table_lookup(compiled, pattern);
    if (!regex) {
        regex = g_regex_new(pattern, G_REGEX_DOLLAR_ENDONLY | G_REGEX_RAW, 0, NULL);
        g_hash_table_insert(compiled, g_strdup(pattern), regex);
    }
    g_mutex_unlock(&lock);
    return g_regex_match(regex, text, 0, NULL);
}

gint64 text_number_after(const char *text, const char *label)
{
    const char *found = text ? strstr(text, label) : NULL;
    return found ? g_ascii_strtoll(found + strlen(label), NULL, 10) : 0;
}

int text_compare_items(gconstpointer a, gconstpointer b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void text_array_add_unique(GPtrArray *texts, char *text)
{
    if (g_ptr_array_find_with_equal_func(texts, text, g_str_equal, NULL))
        g_free(text);
    else
        g_ptr_array_add(texts, text);
}
