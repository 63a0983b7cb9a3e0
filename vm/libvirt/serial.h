/* Connects to a domain's serial port through a libvirt stream on a dedicated connection. libvirtd
 * opens the pty, so the caller needs no access to it, and the serial log is still written. */
#pragma once

#include "base/timer.h"
#include "vm/libvirt/connection.h"

typedef struct Serial Serial;

/* These three block on libvirtd, and serial_write also waits for the guest to read. A port in use
 * gives ERROR_CONFLICT unless `force` is set. `timer` must stay valid until serial_close. */
Serial *serial_open(const char *uri, const char *uuid, gboolean force, Timer *timer,
                    GError **error);
gboolean serial_write(Serial *serial, const guint8 *bytes, size_t length, GError **error);
void serial_close(Serial *serial);

/* The rest are for the main thread and never block. The timer fires when there is output; read it
 * all, as libvirt queues it without limit. Call serial_stop_listening before serial_close. */
void serial_listen(Serial *serial);
void serial_stop_listening(Serial *serial);

/* Returns 0 if no data is available, and -1 when the stream has ended. The error is ERROR_EXPIRED
 * if the domain has stopped. */
gssize serial_read(Serial *serial, char *buffer, size_t size, GError **error);
