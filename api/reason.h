/* The phase and the health that go with each reason, from api/schemas/reasons.json. */
#pragma once

#include "api/types.h"

typedef struct {
    const char *kind; /* NULL for all kinds that have no rule of their own. */
    Phase phase;
    Health health;
    gboolean is_bad_with_tip;
} ReasonRule;

/* The rules of each reason. The last has no kind. */
extern const ReasonRule *const reason_rules[REASON_COUNT];

Phase reason_phase(const Kind *kind, Reason reason);

/* Judges a status by its reason. One that this version does not know is bad if it has a tip. */
Health reason_health(const Kind *kind, Phase phase, const Summary *summary);
