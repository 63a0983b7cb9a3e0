#pragma once

/* What the rest of the agent knows of migrations. While one holds an object, that is not
 * reconciled, and so neither starts, changes nor goes. */

#include "agent/http/body_stream.h"
#include "agent/runtime/reconcile.h"

/* lock.c. The Migration that holds the object with this key, or NULL. */
json_t *migration_holding(const Agent *agent, const char *key);

/* In place of the object's reconciler. */
void migration_report_held(Pass *pass, const json_t *record);

/* The conditions of a machine that is not held. */
void migration_report_machine(Pass *pass);

/* Both fail with ERROR_CONFLICT. A deletion cancels a migration, while that can be done. */
gboolean migration_allows_edit(const Agent *agent, const json_t *object, GError **error);
gboolean migration_allows_deletion(const Agent *agent, const json_t *object, GError **error);

/* agent/migration/source/request.c: a VirtualMachineOperation of the type Migrate or Evict. */
gboolean migration_is_asked_by(const json_t *operation);
void migration_link_request(const json_t *operation, Links *links);

/* Reports on the migration that it has begun. Returns FALSE if it has yet to begin one. */
gboolean migration_follow_request(Pass *pass);
void migration_begin_request(Pass *pass, json_t *vm);

/* agent/migration/source/dry_run.c: the answer to a dry run, which takes over `operation`. */
Flow migration_try(Agent *agent, json_t *operation, json_t *vm);
