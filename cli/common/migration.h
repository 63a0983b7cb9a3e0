/* Submits, awaits, cancels and describes migration operations, which are VirtualMachineOperations
 * of type Migrate or Evict. */
#pragma once

#include "client/client.h"

/* Builds an operation, without submitting it. `to` is a peer's name, or NULL for any peer. */
json_t *migration_op_new(const char *type, const json_t *vm, const char *to);

/* Returns the stored operation. For a dry run, its status holds the blockers and the target. */
json_t *migration_op_submit(Client *client, const json_t *operation, gboolean dry_run,
                            GError **error);

/* Returns a new array of the unfinished migration operations of `vm` among `operations`. */
json_t *migration_op_list_unfinished(const json_t *operations, const json_t *vm);

/* Waits until the operation has completed or failed, and returns its final version. */
json_t *migration_op_await(Client *client, const json_t *operation, gint64 deadline_us,
                           GError **error);

/* Only requests the cancellation: the VM may still migrate. */
gboolean migration_op_cancel(Client *client, const json_t *operation, GError **error);

typedef enum {
    MIGRATION_RESULT_UNKNOWN, /* The error is set. */
    MIGRATION_RESULT_STAYED,
    MIGRATION_RESULT_MOVED,
    MIGRATION_RESULT_DELETED,
} MigrationResult;

/* Waits until a cancelled operation has been deleted, and checks what happened to its VM. */
MigrationResult migration_op_await_cancelled(Client *client, const json_t *operation,
                                             gint64 deadline_us, GError **error);

/* These two return the text to print after the VM's name. */
const char *migration_op_describe_result(MigrationResult result);
char *migration_op_describe_success(const json_t *operation);

/* Describes the migration mode that a dry run reports, such as "live and safe". */
const char *migration_op_describe_mode(const json_t *operation);

/* Returns "HOST: message (Reason)". */
char *migration_op_describe_blocker(const json_t *blocker);
