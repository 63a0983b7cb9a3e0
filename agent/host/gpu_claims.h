/* Reads and writes a VM's claims on PCI functions, which are in these fields of its status:
 *   gpus, nvSwitches   the devices of the current run, or of the next run if the VM is off
 *   reservedGPUs       addresses that the VM has claimed ahead of a restart
 *   returningGPUs      addresses that it no longer needs, until their host drivers are rebound
 *   nominatedGPUs      addresses that it is preempting other VMs for; these hold nothing
 * A claim with `replacedBy` holds nothing, because another device has taken its address. */
#pragma once

#include "agent/config/config.h"
#include "gpu/allocate.h"

/* The names of the fields above, NULL-terminated. */
extern const char *const gpu_claim_fields[];

/* Returns the entries of `gpus` and `nvSwitches`. */
json_t *gpu_claims_list(const json_t *status);

/* Returns the addresses that `gpus` and `nvSwitches` hold, including companion functions. */
json_t *gpu_claims_attached(const json_t *status);

/* Like gpu_claims_attached, plus the reserved and returning addresses. */
json_t *gpu_claims_held(const json_t *status);

/* Sets `gpus` and `nvSwitches`, or removes them if `choice` is NULL. `wanted` is `spec.gpus`. */
void gpu_claims_write(json_t *status, const json_t *wanted, const GpuChoice *choice);

/* Checks whether the function is the claimed device, even if its address has changed. */
gboolean gpu_claim_is_for(const json_t *claim, const PciFunction *function);

/* Returns the claimed function, or NULL if its address has no device or a different one. */
const PciFunction *gpu_claim_find(const json_t *claim, const GpuInventory *inventory);

/* Records in `uses` that the VM uses these addresses. */
void gpu_claims_add(GpuUses *uses, const json_t *vm, const json_t *addresses);

/* Adds the addresses that VMs hold or that are quarantined. `objects` may be of any kinds. */
void gpu_claims_collect(GpuUses *uses, const GPtrArray *objects);
