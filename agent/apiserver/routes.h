/* Authorizes an API request and dispatches it to its handler, independently of the HTTP library. */
#pragma once

#include "agent/apiserver/access.h"
#include "agent/apiserver/backend.h"
#include "agent/apiserver/watch.h"
#include "api/problems.h"

typedef struct {
    Access access;
    const char *method;
    const char *path;
    const char *content_type; /* May be NULL. */
    const char *accept;       /* May be NULL. */
    GHashTable *query;        /* No value is NULL. */
    const GString *body;
    gint64 upload_bytes;   /* An upload's Content-Length, or -1 if absent. */
    const char *upgrade;   /* The Upgrade header. May be NULL. */
    const char *ambiguous; /* A parameter given twice with different values, or NULL. */
} Request;

/* One of `json`, `bytes`, `body_stream` and `console_vm` is set. The caller owns the members. */
typedef struct {
    unsigned status;
    json_t *json;
    GBytes *bytes;
    BodyStream body_stream;
    const char *content_type; /* NULL for JSON. */
    gint64 timeout_s;         /* Time limit of `body_stream`; 0 for none. */
    gboolean is_endless;      /* Set for a watch or a followed log. */
    int upload_fd;            /* Receives an upload's body before `json` is sent. */
    char *log_position;       /* The position in a serial log where the body begins. */
    Vm *console_vm;           /* The connection is upgraded to this VM's console. */
    gboolean force_console;   /* Ends another client's console session. */
} Response;

/* Runs the access checks that are possible before the body has arrived. */
gboolean routes_authorize(Access access, const char *method, GError **error);

/* Checks for an upload, which must be passed to routes_handle before its body has arrived. */
gboolean routes_is_upload(const char *method, const char *path);

/* On success, any write has been committed. Adds warnings and error causes to `problems`. */
gboolean routes_handle(const ApiBackend *backend, const Request *request, Response *response,
                       Problems *problems, GError **error);
