#pragma once

#include "cli/inspect/snapshot.h"

/* A verdict is an object's summary, corrected by what its domain shows, with one of these as its
 * `health`. */
#define HEALTH_GOOD "good"
#define HEALTH_WAITING "waiting" /* It is on its way, or is off because someone wants that. */
#define HEALTH_BAD "bad"

json_t *verdict_of(const Snapshot *snapshot, const json_t *object);

/* `tip` may be NULL. */
json_t *verdict_new(const char *health, const char *state, const char *message, const char *tip);

/* What a report cannot vouch for, as sentences. */
json_t *verdict_caveats(const Snapshot *snapshot);
