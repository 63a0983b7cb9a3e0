#pragma once

#include "cli/inspect/snapshot.h"

/* The end of a machine's serial log, as the guest wrote it. */
GString *logs_read_serial(const Snapshot *snapshot, const json_t *vm, GError **error);

/* The log outlasts a run, so what it ends with may be from an earlier one. */
gboolean logs_serial_is_of_this_run(const Snapshot *snapshot, const json_t *vm);

/* The end of QEMU's log, less its command lines: they are long, and may hold what someone has added
 * to the domain. */
GString *logs_read_qemu(const json_t *vm, GError **error);

/* Printable. */
char *logs_sanitize(const char *bytes, size_t length);

/* The last lines that are not blank. */
json_t *logs_last_lines(const char *text, unsigned count);
