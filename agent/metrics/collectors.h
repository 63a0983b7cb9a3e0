/* Collects statistics on worker threads, because reading them can block. Collectors run only for a
 * scrape, so an idle agent sleeps. A hung collector never occupies more than one thread. */
#pragma once

#include "agent/runtime/runtime.h"

typedef struct Collectors Collectors;

typedef enum {
    COLLECTOR_DOMAINS, /* See vm/libvirt/usage.h. */
    COLLECTOR_STORAGE, /* A struct statvfs for the path of each StorageClass that is ready. */
    COLLECTOR_COUNT,
} CollectorId;

/* `on_done` is called whenever a collector finishes or times out. */
Collectors *collectors_new(Runtime *runtime, void (*on_done)(gpointer data), gpointer data);

/* Stop the workers first. */
void collectors_free(Collectors *collectors);

/* Starts each collector that is not running and has no fresh result. */
void collectors_refresh(Collectors *collectors);
gboolean collectors_are_done(const Collectors *collectors);

/* Returns the collector's statistics, borrowed, or NULL if it has failed or not finished. */
GHashTable *collectors_result(const Collectors *collectors, CollectorId id);
