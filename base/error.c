#include "base/error.h"

#include <errno.h>

GQuark dvp_error_quark(void)
{
    return g_quark_from_static_string("dvpnode-error");
}

gboolean fail(GError **error, ErrorCode code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_set_error_literal(error, DVP_ERROR, (int)code, message);
    return FALSE;
}

gboolean fail_errno(GError **error, const char *format, ...)
{
    const char *cause = g_strerror(errno);
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return fail(error, ERROR_FAILED, "%s: %s", message, cause);
}

gboolean error_is(const GError *error, ErrorCode code)
{
    return g_error_matches(error, DVP_ERROR, (int)code);
}
