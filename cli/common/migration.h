#pragma once

#include "client/client.h"

/* A move is a VirtualMachineOperation of the type Migrate or Evict. */

/* One that is yet to be submitted. `to` is a peer's name, or NULL for any. */
json_t *migration_op_new(const char *type, const json_t *vm, const char *to);

/* Returns it as it is stored. A dry run's has the obstacles and the target in its status. */
json_t *migration_op_submit(Client *client, const json_t *move, gboolean dry_run, GError **error);

/* A new array with the moves of `vm` among `operations` that have not ended. */
json_t *migration_op_list_unfinished(const json_t *operations, const json_t *vm);

/* Returns it once it has completed or failed. */
json_t *migration_op_await(Client *client, const json_t *move, gint64 deadline_us, GError **error);

/* Only asks for it: the machine may move nevertheless. */
gboolean migration_op_cancel(Client *client, const json_t *move, GError **error);

typedef enum {
    MIGRATION_RESULT_UNKNOWN, /* The error is set. */
    MIGRATION_RESULT_STAYED,
    MIGRATION_RESULT_MOVED,
    MIGRATION_RESULT_DELETED,
} MigrationResult;

/* Waits until a cancelled move is gone, and looks what has become of its machine. */
MigrationResult migration_op_await_cancelled(Client *client, const json_t *move, gint64 deadline_us,
                                             GError **error);

/* These are what is printed after the machine's name. */
const char *migration_op_describe_result(MigrationResult fate);
char *migration_op_describe_success(const json_t *move);

/* Of a dry run: "live and safe", for example. */
const char *migration_op_describe_mode(const json_t *move);

/* "HOST: message (Reason)" */
char *migration_op_describe_blocker(const json_t *blocker);
