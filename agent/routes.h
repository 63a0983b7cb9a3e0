#pragma once

#include "agent/access.h"
#include "agent/watch.h"
#include "api/problems.h"

typedef struct {
    Access access;
    const char *method;
    const char *path;
    const char *content_type; /* May be NULL. */
    GHashTable *query;
    const GString *body;
} Request;

/* One of `json`, `bytes` and `watch` is set. The caller takes them over. */
typedef struct {
    unsigned status;
    json_t *json;
    GBytes *bytes;
    Watch *watch;
    gint64 timeout_s; /* When the watch ends; 0 for never. */
} Response;

/* What can be told before the body has arrived. */
gboolean routes_authorize(Access access, const char *method, GError **error);

/* A write has been committed when this succeeds. Warnings and causes go to `problems`. */
gboolean routes_answer(Agent *agent, const Request *request, Response *response, Problems *problems,
                       GError **error);
