/* Builds and prints the reports of `dvpnode inspect`. A report is built as JSON, and then printed
 * either as it is or as tables. The GPU table and tree are printed directly from the inventory. */
#pragma once

#include "cli/inspect/snapshot.h"

/* The host's GPUs and their users. */
typedef struct {
    const GpuInventory *inventory;
    const GpuUses *uses;
} GpuView;

/* gpus.c */
json_t *inspect_gpus_list(GpuView view);
void inspect_gpus_table(GpuView view, gboolean wide);
void inspect_gpus_tree(GpuView view);
void inspect_gpus_suggest(const GpuInventory *inventory, GStrv reserved, gboolean as_json);

/* storage.c. `objects` may be of any kinds. The summary omits the image cache and unowned files. */
json_t *inspect_storage_report(const Config *config, GPtrArray *objects);
json_t *inspect_storage_summary(const Config *config, GPtrArray *objects);
void inspect_storage_table(const json_t *report);
void inspect_storage_classes_table(const json_t *report);

/* host.c */
json_t *inspect_host_report(const Snapshot *snapshot);

/* object.c */
json_t *inspect_object_report(const Snapshot *snapshot, const json_t *object);

/* chain.c. Returns the object's dependency tree as a flat list of links in display order. Each link
 * has a depth, a kind, a name and a verdict. */
json_t *inspect_chain(const Snapshot *snapshot, const json_t *object);
/* Returns `object` if it is a VM, its child VM if it is an instance, or NULL. */
const json_t *inspect_machine_of(const Snapshot *snapshot, const json_t *object);

/* comparison.c */
json_t *inspect_comparison(const Snapshot *snapshot, const json_t *object);

/* print.c */
void inspect_print_host(const json_t *report);
void inspect_print_object(const json_t *report);

/* bundle.c. Returns the names of the archive's files. */
json_t *inspect_write_bundle(const Snapshot *snapshot, const char *path, GError **error);
