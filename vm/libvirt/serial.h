#pragma once

#include "base/timer.h"
#include "vm/libvirt/connection.h"

/* A domain's serial port, as a libvirt stream on a connection of its own. libvirtd opens the pty,
 * so the caller needs no right to it, and the serial log goes on. */
typedef struct Serial Serial;

/* These three wait for libvirtd. A port that is in use gives ERROR_CONFLICT unless `force` is set.
 * A write also waits for the guest to read. `timer` must last until the close. */
Serial *serial_open(const char *uri, const char *uuid, gboolean force, Timer *timer,
                    GError **error);
gboolean serial_write(Serial *serial, const guint8 *bytes, size_t length, GError **error);
void serial_close(Serial *serial);

/* The others are for the main thread, and never wait. The alarm rings when there is something to
 * read. libvirt queues output without limit, so read it all. Stop listening before the close. */
void serial_listen(Serial *serial);
void serial_stop_listening(Serial *serial);

/* Returns 0 if there is nothing now, and -1 at the end: ERROR_EXPIRED if the domain has stopped. */
gssize serial_read(Serial *serial, char *buffer, size_t size, GError **error);
