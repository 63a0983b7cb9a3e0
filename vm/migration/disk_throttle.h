/* Limits a guest's disk writes while a forced migration copies its disks. libvirt rejects new I/O
 * limits during a migration, so they are set in QEMU's monitor, and stay out of the domain XML. */
#pragma once

#include "vm/libvirt/handle.h"

/* Limits each disk that has one of these serials, but never raises a total limit of the XML. */
gboolean disk_throttle_set(const DomainHandle *handle, GStrv serials, gint64 write_bytes_per_s);

/* Gives every disk the limits of the XML again. Call it once the migration's job has ended. */
gboolean disk_throttle_clear(const DomainHandle *handle, GError **error);
