#include "agent/migration/protocol/blockers.h"

#include "base/text.h"

enum {
    MAX_BLOCKERS = 200,
    MAX_FORMATTED = 8,
    MAX_MESSAGE_BYTES = 1000,
};

void blockers_add(json_t *blockers, const char *reason, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *message =
        g_utf8_make_valid(text, (gssize)MIN(strlen(text), MAX_MESSAGE_BYTES));
    g_autoptr(json_t) added =
        json_pack("{s:s, s:s, s:o*}", "reason", reason, "message", message, "transient",
                  g_str_equal(reason, BLOCKER_BUSY) ? json_true() : NULL);

    size_t i;
    json_t *existing;
    json_array_foreach (blockers, i, existing)
        if (json_same(existing, added))
            return;
    if (i < MAX_BLOCKERS)
        json_array_append(blockers, added);
}

void blockers_add_error(json_t *blockers, const char *reason, GError **error)
{
    if (*error)
        blockers_add(blockers, reason, "%s", (*error)->message);
    g_clear_error(error);
}

void blockers_add_from_peer(json_t *blockers, const json_t *received, const char *host)
{
    g_autoptr(json_t) sanitized = json_array();
    size_t i;
    json_t *each;
    json_array_foreach (received, i, each) {
        const char *reason = json_text_at(each, "reason"), *message = json_text_at(each, "message");
        blockers_add(sanitized,
                     reason && text_matches(reason, "^[A-Za-z]{1,40}$") ? reason : "Invalid", "%s",
                     message ? message : "it gives no reason");
    }
    json_array_foreach (sanitized, i, each)
        json_put_text(each, "host", host);
    json_array_extend(blockers, sanitized);
}

void blockers_add_unreachable(json_t *blockers, const GError *error, const char *host)
{
    g_autoptr(json_t) unreachable = json_array();
    blockers_add(unreachable, "Unreachable", "%s", error->message);
    blockers_add_from_peer(blockers, unreachable, host);
}

gboolean blockers_are_transient(const json_t *blockers)
{
    size_t i;
    json_t *each;
    json_array_foreach (blockers, i, each)
        if (!json_at(each, "transient"))
            return FALSE;
    return TRUE;
}

char *blockers_format(const json_t *blockers)
{
    g_autoptr(json_t) messages = json_array();
    gboolean all_transient = blockers_are_transient(blockers);
    size_t i;
    json_t *each;
    json_array_foreach (blockers, i, each) {
        const char *host = json_text_at(each, "host");
        if ((all_transient || !json_at(each, "transient")) &&
            json_array_size(messages) < MAX_FORMATTED)
            json_array_append_new(messages,
                                  json_sprintf("%s%s%s", host ? host : "", host ? ": " : "",
                                               json_text_at(each, "message")));
    }
    return json_join_texts(messages, "; ");
}
