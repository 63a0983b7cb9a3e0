#pragma once

/* The target host's steps of a Migration. */

#include "agent/migration/protocol/migration.h"
#include "agent/migration/target/check.h"

/* The first two commit. `cause` may be NULL. */
gboolean record_reserve(Agent *agent, const char *id, const Welcome *welcome, GError **error);
gboolean record_hear(Agent *agent, json_t *record, CustodyEvent event, const char *cause,
                     GError **error);
void record_advance_target(Pass *pass);
