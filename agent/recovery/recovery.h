/* Adjusts a restored store to the host's files and domains, which may be newer than the backup. */
#pragma once

#include "agent/runtime/runtime.h"

/* Writes to the store without committing, and adds a message to `notes` for each thing that an
 * operator has to know. Fails before any write if the recovery records have a newer format. */
gboolean recovery_adjust(const Config *config, const Controllers *controllers, Store *store,
                         GPtrArray *notes, GError **error);

/* The rest of this header is private to agent/recovery. */
typedef struct {
    Runtime runtime; /* Only `config`, `controllers` and `store` are set. */
    GPtrArray *notes;
    GHashTable *records; /* See record.h. */
} Recovery;

#define RECOVERED_PREFIX "recovered-"
#define NOTE(recovery, ...) g_ptr_array_add((recovery)->notes, g_strdup_printf(__VA_ARGS__))

/* Adds each stored object of a kind to `by_uid`, which owns only its keys. */
void recovery_collect(const Recovery *recovery, KindId kind, GHashTable *by_uid);

/* Checks whether the object has a record, which means that it existed when the agent last ran. */
gboolean recovery_has_record(const Recovery *recovery, AnyObject any);

/* Checks whether the object was deleted since the backup: records exist, but none for it. */
gboolean recovery_was_deleted(const Recovery *recovery, AnyObject any);

/* Returns the object's owner, or an attachment's VM. Returns NULL if that is not in the store. */
const Object *recovery_find_parent(const Recovery *recovery, AnyObject any);

/* merge.c */
void recovery_merge_records(Recovery *recovery);
void recovery_drop_removed_children(Recovery *recovery);

/* volumes.c */
/* Updates the status of each disk, snapshot and image from its file. */
void recovery_examine_volumes(Recovery *recovery);
/* Creates a VirtualDisk for each disk file that belongs to no object. */
void recovery_adopt_files(Recovery *recovery);
/* Returns FALSE only if no file was planned, or if the directory is mounted and lacks the file. */
gboolean recovery_may_have_file(const Recovery *recovery, const Volume *volume);

/* pause.c */
void recovery_pause_uncertain_machines(Recovery *recovery);
void recovery_pause_rollouts(Recovery *recovery);
