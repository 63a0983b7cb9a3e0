#pragma once

#include "base/json.h"

/* Keeps secrets out of what people paste into tickets. */

#define HIDDEN "(hidden)"

/* The values of a Secret, user data, and the copy of a manifest that kubectl leaves. */
void redact_object(json_t *object);

/* The same, and all that may be a secret: certificates, others' annotations, digests of user data.
 */
void redact_object_fully(json_t *object);

/* The user, password and query of each URL. */
char *redact_urls(const char *text);

/* The same, the folders in a web URL's path, and whatever has the look of a key or a token. */
char *redact_credentials(const char *text);

/* Replaces each string in `value` with what `redact` makes of it. */
void redact_texts(json_t *value, char *(*redact)(const char *text));

/* Credentials, and what the Secrets and the user data among `objects` seem to keep secret. A guest
 * can print a secret in ways that this misses. */
char *redact_log(const char *text, const GPtrArray *objects);
