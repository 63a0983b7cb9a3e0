#pragma once

#include "base/json.h"

typedef enum {
    MANNER_REFUSED,
    MANNER_SAFE,
    MANNER_SAFE_THEN_FORCED,
    MANNER_FORCED,
} Manner;

/* `force` is an operation's, and may be NULL. With MANNER_REFUSED, `why` gets a static clause. */
Manner policy_choose(const char *policy, const json_t *force, gboolean is_eviction,
                     const char **why);
