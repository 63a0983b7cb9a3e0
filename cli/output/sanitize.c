#include "cli/output/sanitize.h"

#include "base/text.h"

/* Bounded, so that only a few bytes are ever buffered. */
#define SEQUENCE_START "\\[[0-?]{0,64}[ -/]{0,8}"

struct Sanitizer {
    GRegex *removable;
    GRegex *partial_sequence;
    GRegex *partial_character;
    GString *raw;
    GString *stripped;
};

Sanitizer *sanitizer_new(void)
{
    Sanitizer *sanitizer = g_new(Sanitizer, 1);
    *sanitizer = (Sanitizer){
        g_regex_new("\\e" SEQUENCE_START "[@-~]|\\ec|\\r|\\x00", G_REGEX_RAW, 0, NULL),
        g_regex_new("\\e(" SEQUENCE_START ")?\\z", G_REGEX_RAW, 0, NULL),
        g_regex_new("[\\xc2-\\xf4][\\x80-\\xbf]{0,2}\\z", G_REGEX_RAW, 0, NULL),
        g_string_new(NULL),
        g_string_new(NULL),
    };
    return sanitizer;
}

void sanitizer_free(Sanitizer *sanitizer)
{
    g_regex_unref(sanitizer->removable);
    g_regex_unref(sanitizer->partial_sequence);
    g_regex_unref(sanitizer->partial_character);
    g_string_free(sanitizer->raw, TRUE);
    g_string_free(sanitizer->stripped, TRUE);
    g_free(sanitizer);
}

/* Returns the offset of the first match, or the length of the text if there is none. */
static int find_match(const GRegex *pattern, const GString *text)
{
    g_autoptr(GMatchInfo) match = NULL;
    int start = (int)text->len;
    if (g_regex_match_full(pattern, text->str, (gssize)text->len, 0, 0, &match, NULL))
        g_match_info_fetch_pos(match, 0, &start, NULL);
    return start;
}

static char *flush(Sanitizer *sanitizer, gboolean all)
{
    int length =
        all ? (int)sanitizer->raw->len : find_match(sanitizer->partial_sequence, sanitizer->raw);
    g_autofree char *stripped =
        g_regex_replace_literal(sanitizer->removable, sanitizer->raw->str, length, 0, "", 0, NULL);
    g_string_erase(sanitizer->raw, 0, length);
    g_string_append(sanitizer->stripped, stripped);

    length = find_match(sanitizer->partial_character, sanitizer->stripped);
    if (all || g_utf8_validate(sanitizer->stripped->str + length, -1, NULL))
        length = (int)sanitizer->stripped->len;
    g_autofree char *complete = g_strndup(sanitizer->stripped->str, (gsize)length);
    g_string_erase(sanitizer->stripped, 0, length);
    return text_printable(complete, "\n\t");
}

char *sanitizer_feed(Sanitizer *sanitizer, const char *bytes, size_t length)
{
    g_string_append_len(sanitizer->raw, bytes, (gssize)length);
    return flush(sanitizer, FALSE);
}

char *sanitizer_finish(Sanitizer *sanitizer)
{
    return flush(sanitizer, TRUE);
}
