#include "agent/migration/protocol/blockers.h"

#include "base/text.h"

enum {
    MOST_OBSTACLES = 200,
    MOST_TOLD = 8,
    LONGEST_MESSAGE = 1000,
};

void obstacles_add(json_t *obstacles, const char *reason, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *whole = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *message =
        g_utf8_make_valid(whole, (gssize)MIN(strlen(whole), LONGEST_MESSAGE));
    g_autoptr(json_t) added =
        json_pack("{s:s, s:s, s:o*}", "reason", reason, "message", message, "transient",
                  g_str_equal(reason, OBSTACLE_BUSY) ? json_true() : NULL);

    size_t i;
    json_t *known;
    json_array_foreach (obstacles, i, known)
        if (json_same(known, added))
            return;
    if (i < MOST_OBSTACLES)
        json_array_append(obstacles, added);
}

void obstacles_take(json_t *obstacles, const char *reason, GError **error)
{
    if (*error)
        obstacles_add(obstacles, reason, "%s", (*error)->message);
    g_clear_error(error);
}

void obstacles_add_peers(json_t *obstacles, const json_t *answered, const char *host)
{
    g_autoptr(json_t) peers = json_array();
    size_t i;
    json_t *each;
    json_array_foreach (answered, i, each) {
        const char *reason = json_text_at(each, "reason"), *message = json_text_at(each, "message");
        obstacles_add(peers,
                      reason && text_matches(reason, "^[A-Za-z]{1,40}$") ? reason : "Invalid", "%s",
                      message ? message : "it gives no reason");
    }
    json_array_foreach (peers, i, each)
        json_put_text(each, "host", host);
    json_array_extend(obstacles, peers);
}

void obstacles_add_silence(json_t *obstacles, const GError *error, const char *host)
{
    g_autoptr(json_t) silence = json_array();
    obstacles_add(silence, "Unreachable", "%s", error->message);
    obstacles_add_peers(obstacles, silence, host);
}

gboolean obstacles_are_transient(const json_t *obstacles)
{
    size_t i;
    json_t *each;
    json_array_foreach (obstacles, i, each)
        if (!json_at(each, "transient"))
            return FALSE;
    return TRUE;
}

char *obstacles_tell(const json_t *obstacles)
{
    g_autoptr(json_t) told = json_array();
    gboolean all_pass = obstacles_are_transient(obstacles);
    size_t i;
    json_t *each;
    json_array_foreach (obstacles, i, each) {
        const char *host = json_text_at(each, "host");
        if ((all_pass || !json_at(each, "transient")) && json_array_size(told) < MOST_TOLD)
            json_array_append_new(told, json_sprintf("%s%s%s", host ? host : "", host ? ": " : "",
                                                     json_text_at(each, "message")));
    }
    return json_join_texts(told, "; ");
}
