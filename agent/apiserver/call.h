/* The handlers for requests on API objects, and their shared helpers. */
#pragma once

#include "agent/apiserver/routes.h"

/* A request for an object or a collection, with its path parsed. */
typedef struct {
    const ApiBackend *backend;
    Runtime *runtime;
    const Request *request;
    Scope scope;
    const char *name; /* NULL for a collection. */
    Response *response;
    Problems *problems;
    gboolean is_scale; /* A write is answered with the Scale instead of the group. */
} Call;

/* Returns a query parameter, or NULL if it is absent or empty. */
const char *call_parameter(const Call *call, const char *name);
gboolean call_is_set(const Call *call, const char *name);

/* Leaves `number` unchanged if the parameter is absent. */
gboolean call_read_number(const Call *call, const char *name, gint64 max, gint64 *number,
                          GError **error);

const Object *call_find_object(const Call *call, GError **error);

/* call_reads.c */
gboolean call_get(Call *call, GError **error);
gboolean call_get_scale(Call *call, GError **error);
gboolean call_list(Call *call, GError **error);

/* call_serial.c */
gboolean call_get_log(Call *call, GError **error);
gboolean call_open_console(Call *call, GError **error);

/* call_delete.c */
gboolean call_delete(Call *call, GError **error);

/* call_writes.c */
/* Parses a JSON or protobuf body. */
json_t *call_read_body(const Call *call, GError **error);
gboolean call_create(Call *call, GError **error);
gboolean call_update(Call *call, GError **error);
gboolean call_patch(Call *call, GError **error);
gboolean call_update_scale(Call *call, GError **error);
gboolean call_patch_scale(Call *call, GError **error);
gboolean call_upload(Call *call, GError **error);
