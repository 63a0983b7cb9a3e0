#pragma once

/* A backup is older than the host's files and domains. So each object that has one of those, or
 * makes objects that do, has a record in the state folder, which says what the agent has made for
 * it. Only `restore` reads the records, and it checks them against the files. */

#include "agent/runtime/agent_state.h"

/* The kinds that have records, each after those that own or name its objects. */
extern const KindId recorded_kinds[];
extern const size_t recorded_kind_count;

/* A record is written after the commit and removed before it, so that it never tells of an object
 * that the database does not have. It is not flushed, and one that cannot be written is removed. */
void recovery_record_notice_commit(const Agent *agent, const Change *change);
void recovery_record_notice_removal(const Agent *agent, const json_t *object);

/* For each stored object at the agent's start. Writes the records that may be missing or stale. */
void recovery_record_notice_load(const Agent *agent, const json_t *object);

/* Every record that can be read, by its object's key. Fails if one has a newer format. */
json_t *recovery_records_read(const Config *config, GError **error);
