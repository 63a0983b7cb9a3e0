#pragma once

#include "api/problems.h"
#include "base/json.h"

/* What is kept from a reader who may not read Secrets. */

#define HIDDEN "(hidden)"

/* A new reference to the object, or to a copy of it, in which these are HIDDEN at any depth: user
 * data, digests that depend on it, annotations that may hold a copy of it, and the credentials in
 * URLs. The copy shares all else with the original. */
json_t *redaction_apply(json_t *object);

/* Refuses a redacted object that is written back, as that would destroy what was hidden. `before`
 * may be NULL. */
void redaction_check_write(const json_t *before, const json_t *object, Problems *problems);

/* Hides the user, password, query and fragment of each URL in a text. */
char *redact_urls(const char *text);

typedef struct {
    const char *pattern; /* What follows its \K is hidden. */
    GRegex *regex;       /* Compiled at its first use. */
} RedactionRule;

/* `rules` ends with a NULL pattern. */
char *redact_matches(RedactionRule *rules, const char *text);
