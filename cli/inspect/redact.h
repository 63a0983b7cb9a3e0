/* Removes secrets from output that users may paste into tickets. */
#pragma once

#include "api/object.h"
#include "model/redaction.h"

/* Hides the values of a Secret, and everything that redaction_apply hides. */
void redact_object(json_t *object);

/* Like redact_object, and also hides certificates, and any annotation not known to be safe. */
void redact_object_fully(json_t *object);

/* Like redact_urls, and also hides the directories in a web URL's path, and anything that looks
 * like a key or a token. */
char *redact_credentials(const char *text);

/* Replaces each string in `value`, recursively, with the result of `redact`. */
void redact_texts(json_t *value, char *(*redact)(const char *text));

/* Applies redact_urls to each string in a generated struct. */
#define redact_report(report) redact_value(TYPE_OF(report), report)
void redact_value(const TypeInfo *type, gpointer value);

/* Like redact_credentials, and also hides likely secrets from the Secrets and user data in
 * `objects`. This is best effort: a guest can print a secret in a form that is not recognised. */
char *redact_log(const char *text, const GPtrArray *objects);
