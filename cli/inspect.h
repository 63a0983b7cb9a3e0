#pragma once

#include "agent/gpu_survey.h"

/* What `inspect gpus` has found out. */
typedef struct {
    const GpuInventory *inventory;
    const GpuUses *uses;
} GpuView;

/* inspect_gpus.c */
json_t *inspect_gpus_list(GpuView view);
void inspect_gpus_table(GpuView view, gboolean wide);
void inspect_gpus_tree(GpuView view);
void inspect_gpus_suggest(const GpuInventory *inventory, GStrv reserved, gboolean as_json);

/* inspect_storage.c. `objects` are the classes, volumes and machines. */
json_t *inspect_storage_report(const Config *config, GPtrArray *objects);
void inspect_storage_table(const json_t *report);
