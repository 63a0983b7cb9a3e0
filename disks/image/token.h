#pragma once

#include "disks/image/http.h"

/* Gets a bearer token from the service that a challenge of `http`'s last answer names. The service
 * gets `login`, which may be empty, and no other credentials. */
gboolean token_fetch(Http *http, const Challenge *challenge, const char *repository,
                     const Credentials *login, Credentials *token, GError **error);
