/* Reads the CPU, memory, network and disk statistics of running domains. */
#pragma once

#include "vm/libvirt/connection.h"

/* The counters are cumulative since the domain started. */
typedef enum {
    USAGE_CPU_NS,
    USAGE_CPU_WAIT_NS,
    USAGE_RESIDENT_KIB,
    USAGE_RECEIVED_BYTES,
    USAGE_SENT_BYTES,
    USAGE_RECEIVE_DROPS,
    USAGE_SEND_DROPS,
    /* Per disk. */
    USAGE_READ_BYTES,
    USAGE_WRITTEN_BYTES,
    USAGE_READS,
    USAGE_WRITES,
    USAGE_READ_NS,
    USAGE_WRITE_NS,
    USAGE_COUNT,
} UsageStat;

typedef struct {
    gint64 of[USAGE_COUNT];
    gboolean has[USAGE_COUNT]; /* libvirt omits statistics that it would have to wait for. */
} Usage;

/* Returns the statistics of all running domains, for use with usage_find. */
GHashTable *usage_read(virConnect *connection, GError **error);

/* Returns a domain's statistics, or one disk's if `target` is a name such as "sda". Returns NULL if
 * there are none. */
const Usage *usage_find(GHashTable *stats, const char *uuid, const char *target);
