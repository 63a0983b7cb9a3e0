#include "disks/image/challenge.h"

#define SPACE " \t"

static void challenge_free(gpointer data)
{
    Challenge *challenge = data;
    g_free(challenge->scheme);
    g_free(challenge->realm);
    g_free(challenge->service);
    g_free(challenge->scope);
    g_free(challenge);
}

GPtrArray *challenges_new(void)
{
    return g_ptr_array_new_with_free_func(challenge_free);
}

static char *read_value(const char **cursor)
{
    const char *at = *cursor;
    if (*at != '"') {
        size_t length = strcspn(at, SPACE ",");
        *cursor += length;
        return g_strndup(at, length);
    }
    GString *value = g_string_new(NULL);
    for (at++; *at && *at != '"'; at++)
        g_string_append_c(value, *at == '\\' && at[1] ? *++at : *at);
    *cursor = *at ? at + 1 : at;
    return g_string_free(value, FALSE);
}

static char **find_parameter(Challenge *challenge, const char *name)
{
    return g_str_equal(name, "realm")     ? &challenge->realm
           : g_str_equal(name, "service") ? &challenge->service
           : g_str_equal(name, "scope")   ? &challenge->scope
                                          : NULL;
}

/* Commas separate both challenges and parameters, and only a parameter has an equals sign. */
void challenges_parse(GPtrArray *challenges, const char *header)
{
    Challenge *challenge = NULL;
    for (const char *at = header + strspn(header, SPACE ","); *at; at += strspn(at, SPACE ",")) {
        size_t length = strcspn(at, SPACE ",=");
        g_autofree char *word = g_ascii_strdown(at, (gssize)length);
        const char *before = at;
        while (before > header && strchr(SPACE, before[-1]))
            before--;
        at += length + strspn(at + length, SPACE);

        if (*at == '=') {
            at += 1 + strspn(at + 1, SPACE);
            g_autofree char *value = read_value(&at);
            char **parameter = challenge ? find_parameter(challenge, word) : NULL;
            if (parameter && !*parameter)
                *parameter = g_steal_pointer(&value);
        } else if (before == header || before[-1] == ',') {
            challenge = g_new0(Challenge, 1);
            challenge->scheme = g_steal_pointer(&word);
            g_ptr_array_add(challenges, challenge);
        }
    }
}

const Challenge *challenges_find(const GPtrArray *challenges, const char *scheme)
{
    for (guint i = 0; i < challenges->len; i++) {
        const Challenge *challenge = challenges->pdata[i];
        if (g_str_equal(challenge->scheme, scheme))
            return challenge;
    }
    return NULL;
}
