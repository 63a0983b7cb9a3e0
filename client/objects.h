/* Calls to the agent whose responses are decoded into objects. Each returns NULL if it fails. */
#pragma once

#include "api/object.h"
#include "client/client.h"

Object *client_get_object(Client *client, KindId kind, const char *namespace, const char *name,
                          GError **error);

/* Returns an array of all objects of a kind. A NULL `namespace` means all namespaces. */
GPtrArray *client_list_objects(Client *client, KindId kind, const char *namespace, GError **error);

/* These return the resulting object. `patch` is a merge patch. */
Object *client_create_object(Client *client, AnyObject any, gboolean dry_run, GError **error);
Object *client_patch_object(Client *client, AnyObject any, const json_t *patch, GError **error);
