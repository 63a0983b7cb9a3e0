/* Reconciles VirtualMachineBlockDeviceAttachments, which add a disk or image to a VM without
 * changing its spec. Each claims the device, and a slot on the VM's bus, in its own status.
 * The VM then lists the device in status.blockDeviceRefs for as long as its domain may have it. */
#pragma once

#include "agent/runtime/runtime.h"

/* Returns the attachments that have a slot on the VM. */
GPtrArray *attachment_list(const Runtime *runtime, const Vm *vm);

/* Returns the attachment's entry in the VM's status.blockDeviceRefs, or NULL. `vm` may be NULL. */
const DeviceClaim *attachment_find_claim(const Attachment *attachment, const Vm *vm);

/* Returns the disk or image that the attachment names, or NULL if that does not exist. */
const Volume *attachment_find_device(const Runtime *runtime, const Attachment *attachment);
