/* Aborts an outgoing migration without putting the guest at risk. */
#pragma once

#include "vm/libvirt/handle.h"

/* Shuts down QEMU's TCP sockets, all of which belong to the migration. This never blocks, and it
 * releases the libvirt calls that wait for a dead link. Returns FALSE if it found no socket. */
gboolean migration_shut_down_sockets(virDomain *domain);

/* Call this repeatedly until the migration's job has ended, with the monotonic time of the first
 * call. It may block, and it may leave the guest paused. */
void migration_abort(const DomainHandle *handle, gint64 started_us);
