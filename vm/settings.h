#pragma once

#include "base/json.h"

/* A machine's settings are the part of its spec that shapes its domain, with what its class adds.
 * Each run records its own. They hold only what users ask for, so that a new agent or QEMU finds
 * nothing to change:
 *   cpu, memory, bootloader, blockDeviceRefs, gpus   as in the spec; the fraction is a percentage
 *   cpuModel                    the class's type, model and features
 *   provisioning                a digest; no change of it is made, as the guest would skip that
 *   annotations                 those of its own that count
 *   dedicatedCores, hugepages   what those and the class's come to */

/* `auto_percent` is the present value of the fraction Auto, or 0 for its first. */
json_t *settings_of(const json_t *vm, const json_t *vm_class, unsigned auto_percent);

gint64 settings_memory_kib(const json_t *settings);
unsigned settings_cores(const json_t *settings);
unsigned settings_millicpu(const json_t *settings);

/* How far a running domain can grow. Zeroed, not at all. */
typedef struct {
    unsigned cores;
    gint64 memory_kib;
    unsigned memory_slots;
    gboolean takes_disks;
} Headroom;

Headroom headroom_from_json(const json_t *record);
json_t *headroom_to_json(Headroom headroom);

typedef struct {
    json_t *live;    /* The running settings with every live change made. NULL if there is none. */
    json_t *restart; /* The other changes, as restartAwaitingChanges has them. NULL if none. */
} SettingsChange;

/* `running` is NULL for a domain whose settings are not known. */
SettingsChange settings_compare(const json_t *running, const json_t *wanted, Headroom headroom);
/* `had` and `wanted` may be NULL. */
void settings_change_add_restart(SettingsChange *change, const char *path, json_t *had,
                                 json_t *wanted);
void settings_change_clear(SettingsChange *change);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SettingsChange, settings_change_clear)

/* The paths of the changes that take a restart, with commas between. */
char *settings_change_paths(const SettingsChange *change);
