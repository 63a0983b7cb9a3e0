#pragma once

/* An attachment claims its device, and a place on its machine's bus, in its own status:
 *   virtualMachineUID, slot   it holds the device, and this place
 *   detaching                 the device is to be unplugged
 * The machine then lists the device in its blockDeviceRefs for as long as its domain may have it.
 */

#include "agent/runtime/agent_state.h"

/* The field of such an entry. */
#define CLAIM_ATTACHMENT "virtualMachineBlockDeviceAttachmentName"

/* Those that have a slot on the machine. */
GPtrArray *attachment_list(const Agent *agent, const json_t *vm);

/* The machine's entry for the attachment, or NULL. */
json_t *attachment_find_claim(const json_t *attachment, const json_t *vm_status);

/* NULL if it does not exist. */
json_t *attachment_find_device(const Agent *agent, const json_t *attachment);
