#pragma once

#include "vm/libvirt/connection.h"

/* What a running domain has used since its start. */
typedef enum {
    USAGE_CPU_NS,
    USAGE_CPU_WAIT_NS,
    USAGE_RESIDENT_KIB,
    USAGE_RECEIVED_BYTES,
    USAGE_SENT_BYTES,
    USAGE_RECEIVE_DROPS,
    USAGE_SEND_DROPS,
    /* These are a disk's. */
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
    gboolean has[USAGE_COUNT]; /* libvirt leaves out what it would have to wait for. */
} Usage;

/* The figures of all running domains, for usage_find. */
GHashTable *usage_read(virConnect *connection, GError **error);

/* A domain's figures, or with a `target` such as sda those of that disk. NULL if there are none. */
const Usage *usage_find(GHashTable *stats, const char *uuid, const char *target);
