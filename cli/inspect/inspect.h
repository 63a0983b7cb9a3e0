/* Builds and prints the reports of `dvpnode inspect`, which api/schemas/documents describes. The
 * GPU table and tree are printed directly from the inventory. */
#pragma once

#include "cli/inspect/snapshot.h"

/* The host's GPUs and their users. */
typedef struct {
    const GpuInventory *inventory;
    const GpuUses *uses;
} GpuView;

/* gpus.c */
GpuReport *inspect_gpus_report(GpuView view);
void inspect_gpus_table(GpuView view, gboolean wide);
void inspect_gpus_tree(GpuView view);
void inspect_gpus_suggest(const GpuInventory *inventory, GStrv reserved, gboolean as_json);

/* storage.c. `objects` may be of any kinds. The summary omits the image cache and unowned files. */
StorageReport *inspect_storage_report(const Config *config, GPtrArray *objects);
StorageReport *inspect_storage_summary(const Config *config, GPtrArray *objects);
void inspect_storage_table(const StorageReport *report);
void inspect_storage_classes_table(const StorageReport *report);

/* host.c and object.c. The URLs in these reports are redacted. */
HostReport *inspect_host_report(const Snapshot *snapshot);
ObjectReport *inspect_object_report(const Snapshot *snapshot, AnyObject any);

/* chain.c. Returns the object's dependency tree as a flat list of links in display order. */
VerdictList *inspect_chain(const Snapshot *snapshot, AnyObject any);
/* Returns the object if it is a VM, its child VM if it is an instance, or NULL. */
const Vm *inspect_machine_of(const Snapshot *snapshot, AnyObject any);

/* comparison.c */
ComparisonRowList *inspect_comparison(const Snapshot *snapshot, AnyObject any);

/* print.c */
void inspect_print_host(const HostReport *report);
void inspect_print_object(const ObjectReport *report);

/* report_json.c. Like typed_to_json, and also write the fields that are null when absent. */
json_t *inspect_gpus_json(const GpuReport *report);
json_t *inspect_host_json(const HostReport *report);
json_t *inspect_object_json(const ObjectReport *report);

/* bundle.c. Returns the names of the archive's files. */
json_t *inspect_write_bundle(const Snapshot *snapshot, const char *path, GError **error);
