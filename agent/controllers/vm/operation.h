#pragma once

#include "agent/runtime/reconcile.h"
#include "vm/power.h"

/* An operation that is accepted gets a sequence number. Its machine takes the newest, and records
 * in its own status, under `operation`, how that goes. */

/* The newest that is in progress for this machine, or NULL. */
json_t *operation_find_newest(const Agent *agent, const json_t *vm);

/* What an operation of this type leaves behind. */
PowerOverride operation_power_override(const char *type);

/* The reconcilers of all types of operation share the rest. */

/* Follows the operation's VM. Returns FALSE, and adds no link, if the operation has finished. */
gboolean operation_link_machine(const json_t *operation, Links *links);

/* Fails the operation if its VM, which may be NULL, is missing, being deleted or recreated. */
gboolean operation_check_machine(ReconcileContext *ctx, const json_t *vm);

/* Calls `advance` unless the operation is finished or paused, and records when it finishes. */
void operation_reconcile(ReconcileContext *ctx, void (*advance)(ReconcileContext *ctx, json_t *vm));
