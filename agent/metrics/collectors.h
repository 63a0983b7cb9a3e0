#pragma once

#include "agent/runtime/agent_state.h"

/* The figures that only a worker may wait for. They are read when a scrape asks, so that an idle
 * agent sleeps, and a reading that hangs costs one thread however many scrapes come. */
typedef struct Collectors Collectors;

typedef enum {
    COLLECTOR_DOMAINS, /* See vm/libvirt/usage.h. */
    COLLECTOR_STORAGE, /* A struct statvfs for the path of each StorageClass that is ready. */
    COLLECTOR_COUNT,
} CollectorId;

/* `settled` is called when a reading ends, or has taken too long. */
Collectors *collectors_new(Agent *agent, void (*settled)(gpointer data), gpointer data);

/* Stop the workers first. */
void collectors_free(Collectors *readings);

/* Begins those that are neither under way nor just taken. */
void collectors_refresh(Collectors *readings);
gboolean collectors_are_done(const Collectors *readings);

/* NULL if the reading has failed, or has not ended. */
GHashTable *collectors_result(const Collectors *readings, CollectorId id);
