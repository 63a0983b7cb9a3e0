#include "agent/runtime/journal.h"

#include <stdio.h>
#include <unistd.h>

#include "base/text.h"

static GLogWriterOutput write_entry(GLogLevelFlags level, const GLogField *fields, gsize count,
                                    gpointer data G_GNUC_UNUSED)
{
    if (level & (G_LOG_LEVEL_DEBUG | G_LOG_LEVEL_INFO))
        return G_LOG_WRITER_HANDLED;
    g_autofree GLogField *entry = g_new(GLogField, count + 1);
    g_autofree char *message = NULL;
    for (gsize i = 0; i < count; i++) {
        entry[i] = fields[i];
        if (!message && g_str_equal(fields[i].key, "MESSAGE"))
            entry[i].value = message = text_printable(fields[i].value, "");
    }
    entry[count] = (GLogField){ "SYSLOG_IDENTIFIER", "dvpnode", -1 };
    if (g_log_writer_is_journald(STDERR_FILENO))
        return g_log_writer_journald(level, entry, count + 1, NULL);

    const char *prefix = level & G_LOG_LEVEL_MESSAGE   ? ""
                         : level & G_LOG_LEVEL_WARNING ? "warning: "
                                                       : "internal error: ";
    (void)fprintf(stderr, "%s%s\n", prefix, message);
    return G_LOG_WRITER_HANDLED;
}

void journal_setup(void)
{
    g_log_set_writer_func(write_entry, NULL, NULL);
}

void journal_log_object(AnyObject object, gboolean warning, const char *reason, const char *message)
{
    g_autofree char *subject = object_arguments(object);
    g_autofree char *key = object_key(object);
    g_log_structured(G_LOG_DOMAIN, warning ? G_LOG_LEVEL_WARNING : G_LOG_LEVEL_MESSAGE,
                     "DVPNODE_OBJECT", key, "DVPNODE_KIND", object_kind(object)->name,
                     "DVPNODE_NAME", object_name(object), "DVPNODE_UID", object_uid(object),
                     "DVPNODE_REASON", reason, "MESSAGE", "%s: %s: %s", subject, reason, message);
}
