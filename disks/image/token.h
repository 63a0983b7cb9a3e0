/* Gets a bearer token from a registry's token service. */
#pragma once

#include "disks/image/http.h"

/* `challenge` is from the last response that `http` received, and names the service. The service
 * receives `login`, which may be empty, and no other credentials. */
gboolean token_fetch(Http *http, const Challenge *challenge, const char *repository,
                     const Credentials *login, Credentials *token, GError **error);
