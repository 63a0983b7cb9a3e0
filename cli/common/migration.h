/* Submits, awaits, cancels and describes migration operations, which are VirtualMachineOperations
 * of type Migrate or Evict. */
#pragma once

#include "client/objects.h"

/* Builds an operation, without submitting it. `to` is a peer's name, or NULL for any peer. */
Operation *migration_op_new(OperationType type, const Vm *vm, const char *to);

/* Returns the stored operation. For a dry run, its status holds the blockers and the target. */
Operation *migration_op_submit(Client *client, const Operation *operation, gboolean dry_run,
                               GError **error);

/* Returns a new array of the unfinished migration operations of `vm` among `operations`. */
GPtrArray *migration_op_list_unfinished(const GPtrArray *operations, const Vm *vm);

/* Waits until the operation has completed or failed, and returns its final version. */
Operation *migration_op_await(Client *client, const Operation *operation, gint64 deadline_us,
                              GError **error);

/* Only requests the cancellation: the VM may still migrate. */
gboolean migration_op_cancel(Client *client, const Operation *operation, GError **error);

typedef enum {
    MIGRATION_RESULT_UNKNOWN, /* The error is set. */
    MIGRATION_RESULT_STAYED,
    MIGRATION_RESULT_MOVED,
    MIGRATION_RESULT_DELETED,
} MigrationResult;

/* Waits until a cancelled operation has been deleted, and checks what happened to its VM. */
MigrationResult migration_op_await_cancelled(Client *client, const Operation *operation,
                                             gint64 deadline_us, GError **error);

/* These two return the text to print after the VM's name. */
const char *migration_op_describe_result(MigrationResult result);
char *migration_op_describe_success(const Operation *operation);

/* Describes the migration mode that a dry run reports, such as "live and safe". */
const char *migration_op_describe_mode(const Operation *operation);

/* Returns "HOST: message (Reason)". */
char *migration_op_describe_blocker(const MigrationBlocker *blocker);
