#include "cli/common/command.h"
#include "api/object.h"
#include "base/text.h"
#include "cli/output/terminal.h"

const char *options_socket(const Options *options, const char *fallback)
{
    const char *path = options->socket ? options->socket : g_getenv("DVPNODE_SOCKET");
    return text_is_empty(path) ? fallback : path;
}

Client *options_connect(const Options *options)
{
    return client_new(options_socket(options, DEFAULT_SOCKET));
}

const char *options_namespace(const Options *options)
{
    return text_is_empty(options->namespace) ? DEFAULT_NAMESPACE : options->namespace;
}

gboolean options_deadline(const Options *options, const char *fallback, gint64 *deadline_us)
{
    const char *text = options->timeout ? options->timeout : fallback;
    if (!text_matches(text, "^(0|([0-9]{1,6}(\\.[0-9]+)?(ms|s|m|h)){1,4})$")) {
        say_usage("--timeout: \"%s\" is not a duration; write it as 90s, 5m or 1h30m", text);
        return FALSE;
    }
    *deadline_us = g_get_monotonic_time();
    for (char *unit = NULL; *text; text = unit + strspn(unit, "msh")) {
        double amount = g_ascii_strtod(text, &unit);
        GTimeSpan span = g_str_has_prefix(unit, "ms") ? G_TIME_SPAN_MILLISECOND
                         : *unit == 'm'               ? G_TIME_SPAN_MINUTE
                         : *unit == 'h'               ? G_TIME_SPAN_HOUR
                                                      : G_TIME_SPAN_SECOND;
        *deadline_us += (gint64)(amount * (double)span);
    }
    return TRUE;
}

gboolean options_wait(const Options *options, gboolean *waits)
{
    *waits = TRUE;
    return flag_parse_boolean("--wait", options->wait, waits);
}

gboolean flag_parse_boolean(const char *name, const char *text, gboolean *value)
{
    if (text && !text_matches(text, "^(true|false)$")) {
        say_usage("%s takes true or false", name);
        return FALSE;
    }
    if (text)
        *value = g_str_equal(text, "true");
    return TRUE;
}
