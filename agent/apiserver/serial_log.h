#pragma once

#include <glib.h>

/* Reads a serial log as one run of bytes, across the files that virtlogd rotates it through. */
typedef struct SerialLog SerialLog;

/* The log need not exist yet. Reading begins with its oldest file. */
SerialLog *serial_log_open(const char *path, GError **error);
void serial_log_close(SerialLog *log);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SerialLog, serial_log_close)

/* Either of these may be called once, before the first read. */

/* Skips to the last `lines`, or with -1 to the last 4 MiB, which is also their limit. */
void serial_log_skip_to_tail(SerialLog *log, gint64 lines);

/* Skips to a position whose offset has been raised by the bytes that were read from there. If its
 * file is gone, nothing is skipped. */
gboolean serial_log_skip_to(SerialLog *log, const char *position, GError **error);

/* "FILE:OFFSET" */
char *serial_log_position(const SerialLog *log);

gboolean serial_log_has_more(SerialLog *log);

/* Returns 0 if there is nothing now, and -1 for an error. */
gssize serial_log_read(SerialLog *log, char *buffer, size_t size);
