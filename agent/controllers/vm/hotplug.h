/* Plugs and unplugs the disks of a running VM's attachments, one at a time. */
#pragma once

#include "agent/controllers/vm/jobs.h"

/* Starts a job for the next disk, if any is pending. `settings` are those of the run. */
void machine_plug_next(Machine *machine, const Settings *settings);
void machine_end_plug(Machine *machine, const MachineJob *job, const GError *error);
