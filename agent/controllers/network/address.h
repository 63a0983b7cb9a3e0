/* Allocates the NAT network's addresses, and reconciles VirtualMachineIPAddresses, each of which
 * reserves an address for the VM that names it.
 * An address has two holders only if they are such an object and its VM. */
#pragma once

#include "agent/runtime/reconcile.h"
#include "model/expand.h"
#include "vm/settings.h"

char *address_target(const char *address);

/* Both need a known subnet. address_find_free returns an address that no object holds or waits for,
 * or NULL. */
char *address_find_free(const HostState *host);
unsigned address_count_held(const HostState *host);

/* Returns the blocker of an object that finds no free address, and requeues the object. */
Blocker *address_await_free(Task *task);

/* Returns a holder of the address of this kind, or NULL. `except` is a stored object or NULL. */
const Object *address_find_holder(const Runtime *runtime, const char *address, KindId kind,
                                  AnyObject except);

/* Rejects a VM or an instance that newly names a VirtualMachineIPAddress on a bridged host. */
void address_admit_name(const Runtime *runtime, AnyObject before, AnyObject after,
                        Problems *problems);

/* Adds a restart to `change` if the running VM needs one to get the address that its spec names. */
void address_compare(const Runtime *runtime, const Vm *vm, SettingsChange *change);

extern const Reconciler address_reconciler;
