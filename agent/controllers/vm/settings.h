/* Works out the settings that a VM asks for, and how they differ from those that it runs with. */
#pragma once

#include "agent/controllers/vm/classes.h"
#include "vm/settings.h"

typedef struct {
    Settings *requested;     /* From the spec; the last run's size if the new one does not fit. */
    const Settings *wanted;  /* `requested`, or NULL while the VM's class does not allow it. */
    const Settings *current; /* run.settings, or `requested` if there are none. */
    SettingsChange change;   /* The difference between run.settings and `wanted`. */
} MachineSettings;

MachineSettings machine_resolve_settings(Machine *machine, const ClassMatch *match);
void machine_settings_clear(MachineSettings *settings);
