/* A VM's settings are the parts of its spec and its class that determine its domain. Each run
 * records the settings that it uses. They contain only what users request, so that upgrading the
 * agent or QEMU changes nothing. The keys are:
 *   cpu, memory, bootloader, blockDeviceRefs, gpus   as in the spec; coreFraction is a percentage
 *   cpuModel                    the class's CPU type, model and features
 *   provisioning                a digest; a change is not applied, as cloud-init would skip it
 *   annotations                 the VM's own sizing annotations
 *   dedicatedCores, hugepages   the combined effect of those annotations and the class's */
#pragma once

#include "base/json.h"

/* `auto_percent` is the current value of coreFraction Auto, or 0 to use its initial value. */
json_t *settings_of(const json_t *vm, const json_t *vm_class, unsigned auto_percent);

gint64 settings_memory_kib(const json_t *settings);
unsigned settings_cores(const json_t *settings);
unsigned settings_millicpu(const json_t *settings);

/* The hotplug limits of a running domain. All zeros means that nothing can be hotplugged. */
typedef struct {
    unsigned cores;
    gint64 memory_kib;
    unsigned memory_slots;
    gboolean can_hotplug_disks;
} Headroom;

Headroom headroom_from_json(const json_t *json);
json_t *headroom_to_json(Headroom headroom);

typedef struct {
    json_t *live; /* The running settings with all live changes applied. NULL if there are none. */
    json_t *restart; /* The other changes, in the format of restartAwaitingChanges. NULL if none. */
} SettingsChange;

/* Separates live changes from those that need a restart. `running` is NULL if it is unknown. */
SettingsChange settings_compare(const json_t *running, const json_t *desired, Headroom headroom);
/* Adds a change that needs a restart. `current` and `desired` may be NULL. */
void settings_change_add_restart(SettingsChange *change, const char *path, json_t *current,
                                 json_t *desired);
void settings_change_clear(SettingsChange *change);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SettingsChange, settings_change_clear)

/* Returns the comma-separated paths of the changes that need a restart. */
char *settings_change_paths(const SettingsChange *change);
