/* Backs up the database, and restores it after a loss. */
#pragma once

#include "agent/config/config.h"
#include "agent/runtime/runtime.h"
#include "agent/store/store.h"

/* Returns DATABASE_MUST_EXIST if an agent has used the state directory before. */
DatabaseOrigin backup_expected_origin(const Config *config);

/* Opens the store. If the database is lost or corrupt, the error explains how to restore it. */
Store *backup_open_store(const Config *config, GError **error);

/* Writes a backup, even while the agent runs. Overwrites an earlier backup, but no other file. */
gboolean backup_save(const Config *config, const char *path, GError **error);

/* Restores the backup at `path`, or an empty database if `path` is NULL. The agent must be stopped.
 * The current database is kept under another name, or left in place if it cannot be replaced. Adds
 * a message to `notes` for each adjustment. */
gboolean backup_restore(const Config *config, const Controllers *controllers, const char *path,
                        GPtrArray *notes, GError **error);
