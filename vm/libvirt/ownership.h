#pragma once

#include "vm/libvirt/handle.h"
#include "vm/plan.h"

/* The owner of shared disks. libvirt would give one to root whenever a QEMU that has it ends, and
 * NFS would then refuse the writes of another host's guest. So their XML turns libvirt's
 * relabelling off, and the agent gives them to QEMU's user, for good.
 *
 * A file system that refuses the change, such as NFS with root_squash, is no failure: QEMU may have
 * access all the same, and says so if it has not. */

/* Before a start or a hot-plug, but never before a migration's arrival: a guest is using it then.
 */
gboolean ownership_give_disk(virConnect *connection, const PlanDisk *disk, GError **error);

/* Whether libvirt will change the file's owner when the domain ends. A running domain's XML cannot
 * be changed, so that holds for a guest that was started without that setting. */
gboolean ownership_is_libvirts(const DomainHandle *handle, const char *path);

/* After such a domain has ended: gives the file to QEMU's user if root has it. */
gboolean ownership_recover_file(virConnect *connection, const char *path, GError **error);
