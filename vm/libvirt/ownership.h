/* Manages the file owner of shared disks. libvirt would chown such a disk to root whenever a QEMU
 * that uses it exits, and NFS would then reject writes from a guest on another host. The domain XML
 * therefore disables relabelling, and the agent chowns the disk to QEMU's user permanently.
 *
 * It is not an error if the file system rejects the chown, as NFS does with root_squash. QEMU may
 * have access anyway, and reports an error if it does not. */
#pragma once

#include "vm/libvirt/handle.h"
#include "vm/plan.h"

/* Chowns a shared disk to QEMU's user. Call it before a start or a hotplug, but never for an
 * incoming migration, during which a guest is using the disk. */
gboolean ownership_chown_disk(virConnect *connection, const PlanDisk *disk, GError **error);

/* Checks whether libvirt will chown the file when the domain stops. That is the case if the domain
 * was started with relabelling enabled, which cannot be changed while it runs. */
gboolean ownership_is_managed_by_libvirt(const DomainHandle *handle, const char *path);

/* Chowns the file to QEMU's user if root owns it. Call it after such a domain has stopped. */
gboolean ownership_recover_file(virConnect *connection, const char *path, GError **error);
