#include "model/migration_blockers.h"

#include "base/text.h"

enum {
    MAX_BLOCKERS = 200,
    MAX_FORMATTED = 8,
    MAX_MESSAGE_BYTES = 1000,
};

void blockers_add(MigrationBlockerList *blockers, const char *reason, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *message =
        g_utf8_make_valid(text, (gssize)MIN(strlen(text), MAX_MESSAGE_BYTES));
    MigrationBlocker added = { .reason = reason,
                               .message = message,
                               .transient = g_str_equal(reason, BLOCKER_BUSY) };
    list_foreach (existing, blockers)
        if (typed_equal(existing, &added))
            return;
    if (blockers->len < MAX_BLOCKERS)
        list_append(blockers, &added);
}

void blockers_add_error(MigrationBlockerList *blockers, const char *reason, GError **error)
{
    if (*error)
        blockers_add(blockers, reason, "%s", (*error)->message);
    g_clear_error(error);
}

void blockers_add_from_peer(MigrationBlockerList *blockers, const MigrationBlockerList *received,
                            const char *host)
{
    g_auto(MigrationBlockerList) sanitized = { 0 };
    list_foreach (each, received)
        blockers_add(&sanitized,
                     each->reason && text_matches(each->reason, "^[A-Za-z]{1,40}$") ? each->reason
                                                                                    : "Invalid",
                     "%s", each->message ? each->message : "it gives no reason");
    list_foreach (each, &sanitized)
        text_set(&list_append(blockers, each)->host, host);
}

void blockers_add_unreachable(MigrationBlockerList *blockers, const GError *error, const char *host)
{
    MigrationBlocker unreachable = { .reason = "Unreachable", .message = error->message };
    blockers_add_from_peer(blockers, &(MigrationBlockerList){ &unreachable, 1 }, host);
}

gboolean blockers_are_transient(const MigrationBlockerList *blockers)
{
    list_foreach (each, blockers)
        if (!each->transient)
            return FALSE;
    return TRUE;
}

char *blockers_format(const MigrationBlockerList *blockers)
{
    GString *text = g_string_new(NULL);
    gboolean all_transient = blockers_are_transient(blockers);
    unsigned count = 0;
    list_foreach (each, blockers)
        if ((all_transient || !each->transient) && count < MAX_FORMATTED)
            g_string_append_printf(text, "%s%s%s%s", count++ ? "; " : "",
                                   each->host ? each->host : "", each->host ? ": " : "",
                                   each->message);
    return g_string_free(text, FALSE);
}
