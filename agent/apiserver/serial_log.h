/* Reads a serial log as one byte stream, across the files that virtlogd has rotated. */
#pragma once

#include <glib.h>

typedef struct SerialLog SerialLog;

/* The log need not exist yet. Reading begins with its oldest file. */
SerialLog *serial_log_open(const char *path, GError **error);
void serial_log_close(SerialLog *log);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SerialLog, serial_log_close)

/* One of the two skip functions may be called once, before the first read. */

/* Skips to the last `lines` lines, or to all lines if that is -1, but keeps at most 4 MiB. */
void serial_log_skip_to_tail(SerialLog *log, gint64 lines);

/* Resumes at a result of serial_log_position, whose offset the client has advanced by the bytes
 * that it read. Skips nothing if the position's file is gone. */
gboolean serial_log_skip_to(SerialLog *log, const char *position, GError **error);

/* Returns the read position as "FILE:OFFSET". */
char *serial_log_position(const SerialLog *log);

gboolean serial_log_has_more(SerialLog *log);

/* Returns the number of bytes, 0 if none are available yet, or -1 on error. */
gssize serial_log_read(SerialLog *log, char *buffer, size_t size);
