/* Assesses an object's health. A verdict is the object's status summary, corrected by the state of
 * its domain, with one of the values below as its `health`. */
#pragma once

#include "cli/inspect/snapshot.h"

#define HEALTH_GOOD "good"
#define HEALTH_WAITING "waiting" /* In transition, or stopped on purpose. */
#define HEALTH_BAD "bad"

json_t *verdict_of(const Snapshot *snapshot, const json_t *object);

/* `tip` may be NULL. */
json_t *verdict_new(const char *health, const char *state, const char *message, const char *tip);

/* Returns an array of sentences that say which data in a report may be stale or missing. */
json_t *verdict_caveats(const Snapshot *snapshot);
