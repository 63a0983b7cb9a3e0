#pragma once

#include "agent/runtime/agent_state.h"

/* Fits a store that is older than the host's files and domains to them. It writes to the store,
 * without a commit, and adds a sentence to `notes` for each thing that an operator has to know.
 * Fails, before any write, if the host's recovery records have a newer format. */
gboolean recovery_adjust(const Config *config, const Controllers *controllers, Store *store,
                         GPtrArray *notes, GError **error);

/* The rest is for the files that do this. */
typedef struct {
    Agent agent; /* It has only the settings, the controllers and the store. */
    GPtrArray *notes;
    json_t *records; /* See record.h. */
} Recovery;

#define RECOVERED "recovered-"
#define NOTE(recovery, ...) g_ptr_array_add((recovery)->notes, g_strdup_printf(__VA_ARGS__))

/* Adds the stored objects of a kind to `texts`, each under its text at `path`. */
void recovery_collect(const Recovery *recovery, KindId kind, const char *path, json_t *texts);

/* Whether the object has a record, and so was still there when the agent last ran. */
gboolean recovery_has_record(const Recovery *recovery, const json_t *object);

/* It has none, on a host that has records. */
gboolean recovery_was_deleted(const Recovery *recovery, const json_t *object);

/* Its owner in the store, or for an attachment its machine. NULL if there is none. */
json_t *recovery_find_parent(const Recovery *recovery, const json_t *object);

/* merge.c: takes in the work that the records show to have been done since. */
void recovery_merge_records(Recovery *recovery);
void recovery_drop_removed_children(Recovery *recovery);

/* volumes.c */
/* Has each disk, snapshot and image say what its file says. */
void recovery_examine_volumes(Recovery *recovery);
/* Gives a VirtualDisk to each file that no object has. */
void recovery_adopt_files(Recovery *recovery);
/* FALSE only if the folder is there and the file is not. */
gboolean recovery_may_have_file(const Recovery *recovery, const json_t *volume);

/* pause.c: stops what could start a guest twice, or delete disks by an old spec. */
void recovery_pause_migrated_machines(Recovery *recovery);
void recovery_pause_rollouts(Recovery *recovery);
