/* Runs a whole agent in the test's process, with the fake libvirt and the fake clock. The store,
 * the API's handlers, the controllers, the workers and the disk files are real.
 *
 * Each call that changes something returns once the agent has nothing left to do at the present
 * time. Time passes only in pass_time and wait_for. */
#pragma once

#include "tests/unit/harness/fake_libvirt.h"
#include "tests/unit/test.h"

/* Defines a test that has an agent with these settings. It ends by deleting the test's VMs and
 * disks, which must leave no domain and no file behind. */
#define AGENT_TEST(name, settings)                                                                 \
    static void run_##name(void);                                                                  \
    TEST(name)                                                                                     \
    {                                                                                              \
        harness_run(settings, run_##name);                                                         \
    }                                                                                              \
    static void run_##name(void)

void harness_run(const char *settings, void (*test)(void));

/* Formats a string that lives until the test ends, as do all results in this directory. */
const char *text(const char *format, ...) G_GNUC_PRINTF(1, 2);
json_t *keep_json(json_t *value);

/* Return settings that make this much allocatable. By default every VM fits. */
const char *allocatable_cpu(unsigned millicpu);
const char *allocatable_memory(unsigned mib);
const char *state_dir(void);
const char *import_dir(void);

void stop_agent(void);
/* NULL keeps the settings. */
void start_agent(const char *settings);
void restart_agent(const char *settings);
void reboot_host(const char *settings);

void settle(void);
void pass_time(gint64 seconds);
/* Stops at the next timer or at the monotonic deadline. Returns FALSE if that had passed. */
gboolean pass_time_to_next_timer(gint64 deadline_us);

/* The agent does no work between these two, so it gets the requests in between all at once. */
void hold_agent(void);
void release_agent(void);

/* Calls `check` after every turn of the main loop, or stops if it is NULL. It may only read. */
void check_always(void (*check)(void));

/* See fake_domain_suffer. */
void suffer(const char *name, FakeIncident incident);

/* Calls the API. `label` is "KIND" or "KIND/NAME", with any subresource and one "?KEY=VALUE".
 * PATCH is a merge patch. Returns the response or the Status. `body` may be NULL. */
json_t *api_call(const char *method, const char *label, const json_t *body);
/* The kind of a label. */
const Kind *label_kind(const char *label);
/* These read the store. The first two return NULL if there is no such object. */
const Object *stored(const char *label);
json_t *get(const char *label);
/* Sorted by name. The caller frees the array. */
GPtrArray *stored_list(const char *kind);
