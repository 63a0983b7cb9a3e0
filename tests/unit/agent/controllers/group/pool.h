/* The group `pool` of the class `small`, and the history of its instances. */
#pragma once

#include "tests/unit/harness/objects.h"

#define POOL "group/pool"
#define REMOVAL "dvpnode.io/removal"
#define UNHEALTHY "dvpnode.io/unhealthy"

/* Creates the class unless it exists, and gives the instances time to boot. `spec` is merged into
 * the group's. */
void create_pool(int replicas, const char *update_policy, const char *spec);
void scale(int replicas);
void set_memory(const char *size);

/* Returns the wanted, existing, ready, updated and waiting replicas, joined by spaces. */
const char *replica_counts(void);
/* Returns a field of the instance's entry in the group's status, or "". */
const char *entry_field(const char *instance, const char *key);
/* Returns NULL if the instance lacks it. */
const char *annotation(const char *instance, const char *key);

typedef struct {
    size_t min_ready, max_instances;
    const char *outages; /* An instance's name for each time that it stopped being ready. */
} PoolHistory;

extern PoolHistory history;
void record_history(void);

/* Passes time until the group is Ready, and checks that all its instances are. */
void wait_until_complete(void);

#define assert_instances(expected) g_assert_cmpstr(names("instance"), ==, expected)
#define assert_counts(expected) g_assert_cmpstr(replica_counts(), ==, expected)
#define assert_outages(expected) g_assert_cmpstr(history.outages, ==, expected)
#define assert_pool(phase, state, part)                                                            \
    G_STMT_START                                                                                   \
    {                                                                                              \
        assert_state(POOL, state);                                                                 \
        assert_field(POOL, "status.phase", phase);                                                 \
        assert_message(POOL, part);                                                                \
    }                                                                                              \
    G_STMT_END
