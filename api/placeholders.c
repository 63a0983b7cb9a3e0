#include "api/placeholders.h"

static char *replace(const char *text, const char *pattern, const char *value)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    return g_regex_replace_literal(regex, text, -1, 0, value, 0, NULL);
}

char *placeholders_fill(const char *text, const char *name, const char *index)
{
    g_autofree char *named = replace(text, "\\{\\{ *instance\\.name *\\}\\}", name);
    return replace(named, "\\{\\{ *instance\\.index *\\}\\}", index);
}
