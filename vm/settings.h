/* A VM's settings are the parts of its spec and its class that determine its domain. Each run
 * records the settings that it uses. They contain only what users request, so that upgrading the
 * agent or QEMU changes nothing. */
#pragma once

#include "api/object.h"

/* `auto_percent` is the current value of coreFraction Auto, or 0 to use its initial value.
 * `vm_class` may be NULL. */
Settings *settings_of(const Vm *vm, const VmClass *vm_class, unsigned auto_percent);

/* Running domains have this digest in their metadata, so the settings' JSON must never change. */
char *settings_digest(const Settings *settings);

/* `settings` may be NULL. */
gint64 settings_memory_kib(const Settings *settings);
unsigned settings_cores(const Settings *settings);
unsigned settings_millicpu(const Settings *settings);

typedef struct {
    Settings
        *live; /* The running settings with all live changes applied. NULL if there are none. */
    RestartChangeList *restart; /* The other changes. NULL if there are none. */
} SettingsChange;

/* Separates live changes from those that need a restart. `running` is NULL or empty if it is
 * unknown. Without `headroom`, nothing can be hotplugged. */
SettingsChange settings_compare(const Settings *running, const Settings *desired,
                                const Headroom *headroom);
/* Adds a change that needs a restart. `current` and `desired` may be NULL. */
void settings_change_add_restart(SettingsChange *change, const char *path, json_t *current,
                                 json_t *desired);
void settings_change_clear(SettingsChange *change);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SettingsChange, settings_change_clear)

/* Returns the comma-separated paths of the changes that need a restart. */
char *settings_change_paths(const SettingsChange *change);
