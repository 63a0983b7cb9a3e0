#include "cli/output/sanitize.h"

#include "base/text.h"

/* Bounded, so that little is ever held back. */
#define SEQUENCE_START "\\[[0-?]{0,64}[ -/]{0,8}"

struct Sanitizer {
    GRegex *noise;
    GRegex *open_sequence;
    GRegex *open_character;
    GString *raw;
    GString *bare;
};

Sanitizer *sanitizer_new(void)
{
    Sanitizer *tamer = g_new(Sanitizer, 1);
    *tamer = (Sanitizer){
        g_regex_new("\\e" SEQUENCE_START "[@-~]|\\ec|\\r|\\x00", G_REGEX_RAW, 0, NULL),
        g_regex_new("\\e(" SEQUENCE_START ")?\\z", G_REGEX_RAW, 0, NULL),
        g_regex_new("[\\xc2-\\xf4][\\x80-\\xbf]{0,2}\\z", G_REGEX_RAW, 0, NULL),
        g_string_new(NULL),
        g_string_new(NULL),
    };
    return tamer;
}

void sanitizer_free(Sanitizer *tamer)
{
    g_regex_unref(tamer->noise);
    g_regex_unref(tamer->open_sequence);
    g_regex_unref(tamer->open_character);
    g_string_free(tamer->raw, TRUE);
    g_string_free(tamer->bare, TRUE);
    g_free(tamer);
}

/* Where the pattern matches, or the text's end. */
static int find(const GRegex *pattern, const GString *text)
{
    g_autoptr(GMatchInfo) match = NULL;
    int start = (int)text->len;
    if (g_regex_match_full(pattern, text->str, (gssize)text->len, 0, 0, &match, NULL))
        g_match_info_fetch_pos(match, 0, &start, NULL);
    return start;
}

static char *release(Sanitizer *tamer, gboolean all)
{
    int length = all ? (int)tamer->raw->len : find(tamer->open_sequence, tamer->raw);
    g_autofree char *bare =
        g_regex_replace_literal(tamer->noise, tamer->raw->str, length, 0, "", 0, NULL);
    g_string_erase(tamer->raw, 0, length);
    g_string_append(tamer->bare, bare);

    length = find(tamer->open_character, tamer->bare);
    if (all || g_utf8_validate(tamer->bare->str + length, -1, NULL))
        length = (int)tamer->bare->len;
    g_autofree char *whole = g_strndup(tamer->bare->str, (gsize)length);
    g_string_erase(tamer->bare, 0, length);
    return text_printable(whole, "\n\t");
}

char *sanitizer_feed(Sanitizer *tamer, const char *bytes, size_t length)
{
    g_string_append_len(tamer->raw, bytes, (gssize)length);
    return release(tamer, FALSE);
}

char *sanitizer_finish(Sanitizer *tamer)
{
    return release(tamer, TRUE);
}
