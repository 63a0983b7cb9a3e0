/* dvpnode's GError domain, and helpers that set an error and return FALSE in one call. */
#pragma once

#include <glib.h>

#define DVP_ERROR dvp_error_quark()

/* The API server maps each code to an HTTP status (api/failure.c). */
typedef enum {
    ERROR_FAILED,  /* A retry may succeed. */
    ERROR_INVALID, /* A retry will fail too. */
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

/* Set `error` and return FALSE. fail_errno uses ERROR_FAILED and appends errno's description. */
gboolean fail(GError **error, ErrorCode code, const char *format, ...) G_GNUC_PRINTF(3, 4);
gboolean fail_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

gboolean error_is(const GError *error, ErrorCode code);
