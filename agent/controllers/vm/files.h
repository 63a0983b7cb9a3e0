/* Checks the files that a running VM needs for its next start. If a file is missing, QEMU may have
 * the only copy open, so the agent does not stop the guest. The check runs on a worker, because a
 * file system may hang. A reconcile that sets the Machine's `needs_file_check` starts that job, and
 * the next one has `has_checked_files`. */
#pragma once

#include "agent/controllers/vm/devices/devices.h"
#include "agent/controllers/vm/jobs.h"

/* `settings` are those of the next start. */
GStrv machine_list_needed_files(const Machine *machine, const Settings *settings,
                                const Devices *devices);
void machine_collect_file_check(Machine *machine, const MachineJob *job);
void machine_sync_files(Machine *machine, const Devices *devices);
gboolean machine_has_lost_file(const Vm *vm);

/* Returns whether the last job verified the files that a restart needs, and requests that check if
 * it did not run. Always TRUE if the VM is not running, or has already been asked to stop. */
gboolean machine_may_be_stopped(Machine *machine);

void machine_report_lost_file(Machine *machine);
