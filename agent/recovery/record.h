/* Recovery records, which cover the gap between a backup and the host's newer files and domains.
 * Each object that has a file or domain, or creates such objects, has a copy in the state
 * directory. Only `restore` reads these records, and it checks them against the files. */
#pragma once

#include "agent/runtime/runtime.h"

/* The kinds that have records. Each comes after the kinds that own or refer to it. */
extern const KindId recorded_kinds[];
extern const size_t recorded_kind_count;

/* A record is written after its object is committed and removed before the deletion is, so it never
 * outlives the object. Records are not synced to disk, and a failed write removes the record. */
void recovery_record_notice_commit(const Runtime *runtime, const Change *change);
void recovery_record_notice_removal(const Runtime *runtime, AnyObject any);

/* Writes the record if it is missing or may be stale. Called for each stored object at startup. */
void recovery_record_notice_load(const Runtime *runtime, AnyObject any);

/* Returns all readable records as Objects, by key. Fails if any has a newer format. */
GHashTable *recovery_records_read(const Config *config, GError **error);
