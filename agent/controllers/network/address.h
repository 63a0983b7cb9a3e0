#pragma once

#include "agent/runtime/reconcile.h"
#include "model/expand.h"
#include "vm/settings.h"

/* Who has which address of the NAT network. The claims are in statuses:
 *   a VirtualMachineIPAddress's address
 *   a machine's reservedAddress               the one that its last start gave it
 *   a machine's virtualMachineIPAddressName   the object that it alone may take its address from
 * An address has two holders only as such an object and its machine. */

char *address_target(const char *address);

/* These two need a known subnet. The first gives one that nothing holds or waits for, or NULL. */
char *address_find_free(const Agent *agent);
unsigned address_count_held(const Agent *agent);

/* Also has the object looked at again. */
void address_report_none_free(ReconcileContext *ctx);

/* An object of this kind, other than `own`, that holds the address. NULL if there is none. */
json_t *address_find_holder(const Agent *agent, const char *address, KindId kind,
                            const json_t *own);

/* Refuses a machine or an instance that newly names an object on a host that can have none. */
void address_admit_name(const Agent *agent, const json_t *before, const json_t *after,
                        Problems *problems);

/* Adds the restart that a running machine needs for the address that its spec asks for. */
void address_compare(const Agent *agent, const json_t *vm, SettingsChange *change);

extern const Reconciler address_reconciler;
