#pragma once

#include "agent/config/config.h"
#include "gpu/allocate.h"

/* A machine's claims on PCI functions are in its status:
 *   gpus, nvSwitches   those of its run, or of the next one if it is off
 *   reservedGPUs       addresses that it has taken ahead of a restart
 *   returningGPUs      addresses that it no longer needs, until they are back with their drivers
 *   nominatedGPUs      addresses that it is preempting others for; these hold nothing
 * A claim with `replacedBy` holds nothing: another device has taken its address. */

/* Those fields, ended by NULL. */
extern const char *const gpu_claim_fields[];

/* The entries of `gpus` and `nvSwitches`. */
json_t *gpu_claims_list(const json_t *status);

/* The addresses of those that hold, companions included. */
json_t *gpu_claims_attached(const json_t *status);

/* The same, and the reserved and returning ones. */
json_t *gpu_claims_held(const json_t *status);

/* Sets `gpus` and `nvSwitches`. `wanted` is the spec's `gpus`. No `choice` removes them. */
void gpu_claims_write(json_t *status, const json_t *wanted, const GpuChoice *choice);

/* Whether the function is the one that was claimed, at whatever address. */
gboolean gpu_claim_is_for(const json_t *claim, const PciFunction *function);

/* The claimed function, or NULL if its address is empty or another device's. */
const PciFunction *gpu_claim_find(const json_t *claim, const GpuInventory *inventory);

/* Adds these addresses as the machine's. */
void gpu_claims_add(GpuUses *uses, const json_t *vm, const json_t *addresses);

/* Adds what machines hold and what is set aside. `objects` may be of any kinds. */
void gpu_claims_collect(GpuUses *uses, const GPtrArray *objects);
