#pragma once

#include "cli/inspect/snapshot.h"

/* Each report is made as JSON, which is then either printed or shown as tables. */

/* What `inspect gpus` has found out. */
typedef struct {
    const GpuInventory *inventory;
    const GpuUses *uses;
} GpuView;

/* gpus.c */
json_t *inspect_gpus_list(GpuView view);
void inspect_gpus_table(GpuView view, gboolean wide);
void inspect_gpus_tree(GpuView view);
void inspect_gpus_suggest(const GpuInventory *inventory, GStrv reserved, gboolean as_json);

/* storage.c. `objects` may be of any kinds. The summary lacks the unowned files. */
json_t *inspect_storage_report(const Config *config, GPtrArray *objects);
json_t *inspect_storage_summary(const Config *config, GPtrArray *objects);
void inspect_storage_table(const json_t *report);
void inspect_storage_classes_table(const json_t *report);

/* host.c */
json_t *inspect_host_report(const Snapshot *snapshot);

/* object.c */
json_t *inspect_object_report(const Snapshot *snapshot, const json_t *object);

/* chain.c. The links in the order of a tree's lines, each with its depth. */
json_t *inspect_chain(const Snapshot *snapshot, const json_t *object);
/* The machine that is the object or its part, or NULL. */
const json_t *inspect_machine_of(const Snapshot *snapshot, const json_t *object);

/* comparison.c */
json_t *inspect_comparison(const Snapshot *snapshot, const json_t *object);

/* print.c */
void inspect_print_host(const json_t *report);
void inspect_print_object(const json_t *report);

/* bundle.c. Returns the names of the archive's files. */
json_t *inspect_write_bundle(const Snapshot *snapshot, const char *path, GError **error);
