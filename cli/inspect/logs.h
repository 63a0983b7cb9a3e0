/* Reads the tails of a VM's serial log and QEMU log. */
#pragma once

#include "cli/inspect/snapshot.h"

/* Returns the tail of the serial log, not sanitized. */
GString *logs_read_serial(const Snapshot *snapshot, const Vm *vm, GError **error);

/* Returns whether the log was written during the current run. The file persists across runs. */
gboolean logs_serial_is_of_this_run(const Snapshot *snapshot, const Vm *vm);

/* Returns the tail of QEMU's log without the command lines, which are long and may contain secrets
 * that someone has added to the domain. */
GString *logs_read_qemu(const Vm *vm, GError **error);

/* Returns the bytes as printable text. */
char *logs_sanitize(const char *bytes, size_t length);

/* Returns the last `count` lines that are not blank. */
TextList *logs_last_lines(const char *text, unsigned count);
