/* Reads the credentials for an image source from a Secret. */
#pragma once

#include "api/object.h"
#include "disks/image/reference.h"

/* A token, or a user name and a password, or nothing. */
typedef struct {
    char *token;
    char *user;
    char *password;
} Credentials;

/* Reads `secret`, which may be NULL. If `image` is not NULL, the Secret may hold a Docker
 * configuration. Error messages never quote a secret value. */
gboolean credentials_read(const Secret *secret, const ImageReference *image,
                          Credentials *credentials, GError **error);

/* Rejects a token that is empty, or has characters that are unsafe in an HTTP header. */
gboolean credentials_set_token(Credentials *credentials, const char *token, GError **error);

void credentials_clear(Credentials *credentials);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Credentials, credentials_clear)
