#pragma once

#include "base/json.h"

/* A token, or a user name and a password, or nothing. */
typedef struct {
    char *token;
    char *user;
    char *password;
} Credentials;

/* `secret` may be NULL. With a `registry`, the Secret may hold a Docker configuration. Messages
 * never quote a value. */
gboolean credentials_read(const json_t *secret, const char *registry, Credentials *credentials,
                          GError **error);

/* Refuses one that would break out of its header. */
gboolean credentials_set_token(Credentials *credentials, const char *token, GError **error);

void credentials_clear(Credentials *credentials);
