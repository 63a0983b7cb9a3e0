#pragma once

#include "model/redaction.h"

/* Keeps secrets out of what people paste into tickets. */

/* The values of a Secret, and all that redaction_apply hides. */
void redact_object(json_t *object);

/* The same, and all that may be a secret: certificates, and others' annotations. */
void redact_object_fully(json_t *object);

/* What redact_urls hides, the directories in a web URL's path, and what looks like a key or token.
 */
char *redact_credentials(const char *text);

/* Replaces each string in `value` with what `redact` makes of it. */
void redact_texts(json_t *value, char *(*redact)(const char *text));

/* Credentials, and what the Secrets and the user data among `objects` seem to keep secret. A guest
 * can print a secret in ways that this misses. */
char *redact_log(const char *text, const GPtrArray *objects);
