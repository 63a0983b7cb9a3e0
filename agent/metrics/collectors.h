#pragma once

#include "agent/runtime/agent_state.h"

/* The figures that only a worker may wait for. They are read when a scrape asks, so that an idle
 * agent sleeps, and a reading that hangs costs one thread however many scrapes come. */
typedef struct Readings Readings;

typedef enum {
    READING_DOMAINS, /* See vm/libvirt/usage.h. */
    READING_STORAGE, /* A struct statvfs for the path of each StorageClass that is ready. */
    READING_COUNT,
} ReadingId;

/* `settled` is called when a reading ends, or has taken too long. */
Readings *readings_new(Agent *agent, void (*settled)(gpointer data), gpointer data);

/* Stop the workers first. */
void readings_free(Readings *readings);

/* Begins those that are neither under way nor just taken. */
void readings_renew(Readings *readings);
gboolean readings_are_settled(const Readings *readings);

/* NULL if the reading has failed, or has not ended. */
GHashTable *readings_figures(const Readings *readings, ReadingId id);
