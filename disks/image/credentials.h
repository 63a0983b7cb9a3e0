#pragma once

#include "base/json.h"
#include "disks/image/reference.h"

/* A token, or a user name and a password, or nothing. */
typedef struct {
    char *token;
    char *user;
    char *password;
} Credentials;

/* `secret` may be NULL. With an `image`, the Secret may hold a Docker configuration. Messages
 * never quote a value. */
gboolean credentials_read(const json_t *secret, const ImageReference *image,
                          Credentials *credentials, GError **error);

/* Refuses one that would break out of its header. */
gboolean credentials_set_token(Credentials *credentials, const char *token, GError **error);

void credentials_clear(Credentials *credentials);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Credentials, credentials_clear)
