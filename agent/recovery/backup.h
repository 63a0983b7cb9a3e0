#pragma once

#include "agent/config/config.h"
#include "agent/runtime/agent_state.h"
#include "agent/store/store.h"

/* Copies of the database, and the way back from its loss. */

/* A database may be new only where no agent has worked before. */
DatabaseOrigin backup_expected_origin(const Config *config);

/* Opens the state folder's store, or says how to get it back. */
Store *backup_open_store(const Config *config, GError **error);

/* Works whether or not the agent runs. Replaces an earlier backup, and no other file. */
gboolean backup_save(const Config *config, const char *path, GError **error);

/* With the agent stopped. `path` NULL gives an empty database. The present one is moved aside, and
 * a failure leaves it in its place. Adds a sentence to `notes` for each thing that it adjusts. */
gboolean backup_restore(const Config *config, const Controllers *controllers, const char *path,
                        GPtrArray *notes, GError **error);
