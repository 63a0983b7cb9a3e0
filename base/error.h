#pragma once

#include <glib.h>

#define DVP_ERROR dvp_error_quark()

/* The socket answers each code with its own HTTP status. */
typedef enum {
    ERROR_FAILED,  /* Trying again may help. */
    ERROR_INVALID, /* Trying again will not. */
    ERROR_BAD_REQUEST,
    ERROR_FORBIDDEN,
    ERROR_NOT_FOUND,
    ERROR_METHOD_NOT_ALLOWED,
    ERROR_ALREADY_EXISTS,
    ERROR_CONFLICT,
    ERROR_EXPIRED,
    ERROR_TOO_LARGE,
    ERROR_MEDIA_TYPE,
    ERROR_TOO_MANY,
    ERROR_UNREACHABLE,
    ERROR_CORRUPT,
} ErrorCode;

GQuark dvp_error_quark(void);

/* Both set `error` and return FALSE. fail_errno appends the text of errno. */
gboolean fail(GError **error, ErrorCode code, const char *format, ...) G_GNUC_PRINTF(3, 4);
gboolean fail_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

gboolean error_is(const GError *error, ErrorCode code);
