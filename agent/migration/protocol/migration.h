#pragma once

/* What the files of the Migration reconciler share. The durable record is the status:
 *   step         see fsm.h
 *   parts        the UIDs of the machine's objects on this side, by key
 *   sharedDisks  the UIDs of those whose files both hosts see
 *   companions   like parts, for what the target has made that others may come to use
 *   operation    the key of the operation that asked for it
 *   failure      {state, message, obstacles}, once it is certain not to move
 *   ended        the outcome can be told, though the peer may have yet to hear of it */

#include "agent/migration/protocol/fsm.h"
#include "agent/runtime/lock.h"
#include "agent/runtime/reconcile.h"

/* Held by the migrations that count against max_outgoing and max_incoming. */
#define OUTGOING_TURN "migrations/outgoing"
#define INCOMING_TURN "migrations/incoming"

#define OWNER_UNKNOWN "OwnerUnknown"

/* migration.c. `record` may be NULL for the first. */
Step record_step(const json_t *record);
Step record_present_step(const Pass *pass);
gboolean record_is_outgoing(const json_t *record);
json_t *record_peer(const Agent *agent, const json_t *record);

/* Not stored yet. `parts` is a list of objects, and `offer` an offer's message. */
json_t *record_new(const Agent *agent, const char *id, CustodyEvent first, const json_t *peer,
                   const json_t *parts, const json_t *offer, GError **error);

/* Takes the step that the event leads to, with what has to be stored along with it. */
void record_advance(Pass *pass, CustodyEvent event);

/* The first failure stays. `obstacles` may be NULL. */
void record_fail(json_t *status, const char *state, const char *message, const json_t *obstacles);

/* Why a migration that can still be given up has to be, or NULL. */
char *record_find_objection(const Pass *pass);

/* objects.c */
void record_wake_parts(const Pass *pass);
void record_drop_parts(const Pass *pass);
gboolean record_has_parts(const Pass *pass);
void record_drop_companions(const Pass *pass);
json_t *record_list_shared_files(const Pass *pass);
/* As a machine's migrationState. */
json_t *record_describe(const Agent *agent, const json_t *record);
void record_note_result(const Pass *pass, const char *result);
void record_note_downtime(Agent *agent, const json_t *record, json_t *milliseconds);

/* domain.c, for a worker. The first follows any end of the domain, and matters only where
 * ownership_is_libvirts. The second powers the domain off, and includes the first. */
void record_keep_shared_owner(const char *uri, const json_t *record, const json_t *shared_files);
gboolean record_end_domain(const char *uri, const json_t *record, const json_t *shared_files,
                           GError **error);
