#pragma once

#include "agent/apiserver/access.h"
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
    gint64 upload_bytes;   /* Instead of the body, for an upload. -1 if the request does not say. */
    const char *upgrade;   /* The protocol that it asks for. May be NULL. */
    const char *ambiguous; /* A parameter that is given twice, with different values, or NULL. */
} Request;

/* One of `json`, `bytes`, `body_stream` and `console_of` is set. The caller takes them over. */
typedef struct {
    unsigned status;
    json_t *json;
    GBytes *bytes;
    BodyStream body_stream;
    const char *content_type; /* NULL for JSON. */
    gint64 timeout_s;         /* When the flow ends; 0 for never. */
    gboolean is_endless;      /* It is a watch, or a log that is followed. */
    int upload_fd;            /* For an upload: the body goes here before `json` is sent. */
    char *log_position;       /* Where in a serial log the body begins. */
    json_t *console_of;       /* A machine, whose console the connection is to become. */
    gboolean takes_over;
} Response;

/* What can be told before the body has arrived. */
gboolean routes_authorize(Access access, const char *method, GError **error);

/* An upload is answered before its body has arrived. */
gboolean routes_is_upload(const char *method, const char *path);

/* A write has been committed when this succeeds. Warnings and causes go to `problems`. */
gboolean routes_handle(Agent *agent, const Request *request, Response *response, Problems *problems,
                       GError **error);
