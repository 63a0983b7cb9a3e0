/* Applies spec changes to a running VM, either live or by a restart. */
#pragma once

#include "agent/controllers/vm/devices/device.h"
#include "agent/controllers/vm/jobs.h"

/* For both, the VM must already hold the resources for its new settings. */
void machine_restart_for_change(Machine *machine, const SettingsChange *change);
void machine_resize(Machine *machine, const Settings *settings, Device *disks);

/* Returns FALSE if the job must be retried. */
gboolean machine_end_resize(Machine *machine, const MachineJob *job, const GError *error);
