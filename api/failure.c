#include "api/failure.h"

#include "base/error.h"

static const struct {
    int http_status;
    const char *reason;
} reasons[] = {
    [ERROR_FAILED] = { 500, "InternalError" },
    [ERROR_INVALID] = { 422, "Invalid" },
    [ERROR_BAD_REQUEST] = { 400, "BadRequest" },
    [ERROR_FORBIDDEN] = { 403, "Forbidden" },
    [ERROR_NOT_FOUND] = { 404, "NotFound" },
    [ERROR_METHOD_NOT_ALLOWED] = { 405, "MethodNotAllowed" },
    [ERROR_ALREADY_EXISTS] = { 409, "AlreadyExists" },
    [ERROR_CONFLICT] = { 409, "Conflict" },
    [ERROR_EXPIRED] = { 410, "Expired" },
    [ERROR_TOO_LARGE] = { 413, "RequestEntityTooLarge" },
    [ERROR_MEDIA_TYPE] = { 415, "UnsupportedMediaType" },
    [ERROR_TOO_MANY] = { 429, "TooManyRequests" },
    [ERROR_UNREACHABLE] = { 503, "ServiceUnavailable" },
    [ERROR_CORRUPT] = { 500, "StorageReadError" },
};

json_t *failure_new(int http_status, const char *reason, const char *message)
{
    json_t *failure =
        json_pack("{s:s, s:s, s:{}, s:s, s:s, s:i}", "apiVersion", "v1", "kind", "Status",
                  "metadata", "status", "Failure", "reason", reason, "code", http_status);
    json_put_text(failure, "message", message);
    return failure;
}

static ErrorCode code_of(const GError *error)
{
    return error->domain == DVP_ERROR ? (ErrorCode)error->code : ERROR_FAILED;
}

unsigned failure_http_status(const GError *error)
{
    return (unsigned)reasons[code_of(error)].http_status;
}

json_t *failure_from_error(const GError *error, const Problems *problems)
{
    ErrorCode code = code_of(error);
    json_t *failure = failure_new(reasons[code].http_status, reasons[code].reason, error->message);

    for (guint i = 0; problems && i < problems->items->len; i++) {
        const Problem *problem = problems->items->pdata[i];
        if (problem->severity == SEVERITY_WARNING)
            continue;
        const char *reason =
            problem->severity == SEVERITY_ERROR ? "FieldValueInvalid" : "FieldValueNotSupported";
        json_array_append_new(json_ensure_array(failure, "details.causes"),
                              json_pack("{s:s, s:s, s:s}", "reason", reason, "field",
                                        problem->field, "message", problem->message));
    }
    /* kubectl prints the kind, name and causes instead of the message. */
    if (problems && json_at(failure, "details")) {
        json_put_text(failure, "details.kind", problems->kind);
        json_put_text(failure, "details.name", problems->name);
    }
    return failure;
}

gboolean failure_to_error(const json_t *failure, Problems *problems, GError **error)
{
    size_t i;
    json_t *cause;
    json_array_foreach (problems ? json_at(failure, "details.causes") : NULL, i, cause)
        problems_add(problems, SEVERITY_ERROR, json_text_at(cause, "field"), "%s",
                     json_text_at(cause, "message"));

    ErrorCode code = ERROR_FAILED;
    for (i = 0; i < G_N_ELEMENTS(reasons); i++)
        if (json_text_is(failure, "reason", reasons[i].reason))
            code = (ErrorCode)i;
    const char *message = json_text_at(failure, "message");
    return fail(error, code, "%s", message ? message : "the response is not a Status");
}
