/* Reads and writes a VM's claims on PCI functions, which are in its status. Nominated addresses
 * hold nothing. Nor does a claim with `replacedBy`, because another device has taken its address.
 */
#pragma once

#include "agent/config/config.h"
#include "gpu/allocate.h"

/* Checks whether the VM holds or has nominated any function, and so is in GPU_CLAIMS_INDEX. */
gboolean gpu_claims_exist(const VmStatus *status);

/* Returns pointers to the GpuClaims in `gpus` and `nvSwitches`. */
GPtrArray *gpu_claims_list(const VmStatus *status);

/* Returns the addresses that `gpus` and `nvSwitches` hold, including companion functions. */
TextList *gpu_claims_attached(const VmStatus *status);

/* Like gpu_claims_attached, plus the reserved and returning addresses. */
TextList *gpu_claims_held(const VmStatus *status);

/* Sets `gpus` and `nvSwitches`, or removes them if `choice` is NULL. `wanted` is `spec.gpus`. */
void gpu_claims_write(VmStatus *status, const GpuRefList *wanted, const GpuChoice *choice);

/* Checks whether the function is the claimed device, even if its address has changed. */
gboolean gpu_claim_is_for(const GpuClaim *claim, const PciFunction *function);

/* Returns the claimed function, or NULL if its address has no device or a different one. */
const PciFunction *gpu_claim_find(const GpuClaim *claim, const GpuInventory *inventory);

/* Records in `uses` that the VM uses these addresses. */
void gpu_claims_add(GpuUses *uses, const Vm *vm, const TextList *addresses);

/* Adds the addresses that VMs hold or that are quarantined. `objects` may be of any kinds. */
void gpu_claims_collect(GpuUses *uses, const GPtrArray *objects);
