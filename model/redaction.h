/* Hides sensitive values from clients that may not read Secrets. */
#pragma once

#include "api/problems.h"
#include "base/json.h"

#define HIDDEN "(hidden)"

/* Replaces these values with HIDDEN at any depth: user data, digests derived from it, annotations
 * that may contain it, and credentials in URLs. Returns a copy that shares all other values with
 * `object`, or a new reference to `object` if nothing is hidden. */
json_t *redaction_apply(json_t *object);

/* Rejects writing back a redacted object, which would lose hidden values. `before` may be NULL. */
void redaction_check_write(const json_t *before, const json_t *object, Problems *problems);

/* Hides the user, password, query and fragment of each URL in a text. */
char *redact_urls(const char *text);

typedef struct {
    const char *pattern; /* The match is hidden, from its \K onwards if it has one. */
    GRegex *regex;       /* Compiled on first use. */
} RedactionRule;

/* Returns `text` with every match replaced by HIDDEN. `rules` ends with a NULL pattern. */
char *redact_matches(RedactionRule *rules, const char *text);
