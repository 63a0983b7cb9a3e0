#pragma once

#include "agent/config.h"
#include "agent/store.h"

/* Makes a store that is older than the host's files safe to run on. It writes to the store, without
 * a commit, and adds a sentence to `notes` for each thing that an operator has to know. */
void recovery_adjust(const Config *config, Store *store, GPtrArray *notes);
