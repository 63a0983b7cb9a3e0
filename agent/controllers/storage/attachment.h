/* Reconciles VirtualMachineBlockDeviceAttachments, which add a disk or image to a VM without
 * changing its spec. Each claims the device, and a slot on the VM's bus, in its own status:
 *   virtualMachineUID, slot   the VM that it holds the device for, and the slot
 *   detaching                 the device is to be unplugged
 * The VM then lists the device in status.blockDeviceRefs for as long as its domain may have it. */
#pragma once

#include "agent/runtime/agent_state.h"

/* The field that names the attachment in an entry of a VM's status.blockDeviceRefs. */
#define CLAIM_ATTACHMENT "virtualMachineBlockDeviceAttachmentName"

/* Returns the attachments that have a slot on the VM. */
GPtrArray *attachment_list(const Agent *agent, const json_t *vm);

/* Returns the attachment's entry in the VM's status.blockDeviceRefs, or NULL. */
json_t *attachment_find_claim(const json_t *attachment, const json_t *vm_status);

/* Returns the disk or image that the attachment names, or NULL if that does not exist. */
json_t *attachment_find_device(const Agent *agent, const json_t *attachment);
