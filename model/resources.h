#pragma once

#include "model/sizing.h"

/* What machines compete for, apart from GPUs. */
typedef enum {
    RESOURCE_CPU, /* In thousandths of a shared core. */
    RESOURCE_MEMORY,
    RESOURCE_DEDICATED_CORES,
    RESOURCE_HUGEPAGES_2M, /* In bytes, like memory. */
    RESOURCE_HUGEPAGES_1G,
    RESOURCE_COUNT,
} Resource;

typedef struct {
    gint64 of[RESOURCE_COUNT];
} Amounts;

/* What a machine of this size takes from a host, with QEMU's overhead. Auto is at its start. */
Amounts amounts_of_size(MachineSize size);

Amounts amounts_add(Amounts a, Amounts b);
Amounts amounts_subtract(Amounts a, Amounts b);
Amounts amounts_most(Amounts a, Amounts b);

/* By how much `need` exceeds `have`. What is not needed is never lacking. */
Amounts amounts_lack(Amounts need, Amounts have);
gboolean amounts_are_zero(Amounts amounts);

/* As quantities by name. Beyond CPU and memory, it has those that `shown` has any of. */
json_t *amounts_record(Amounts amounts, Amounts shown);
Amounts amounts_read(const json_t *record);

/* A phrase such as "500m of CPU and 8Gi of memory", for the resources that `shown` has any of. */
char *amounts_tell(Amounts amounts, Amounts shown);
