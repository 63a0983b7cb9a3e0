#pragma once

#include "agent/controllers/storage/volume.h"

/* The record from which the file of a disk or a snapshot is made. `base_of` is the volume whose
 * cached file it rests on, or NULL. */
void volume_plan(json_t *status, const json_t *class, const char *format, gint64 bytes,
                 const json_t *base_of);

/* For a plan of an earlier pass. One that has to wait keeps no machine from its source. Returns
 * FALSE if it has reported an obstacle. */
gboolean volume_resume_plan(ReconcileContext *ctx);

/* Makes the planned file from `source`, which it takes over. */
void volume_start_creation(ReconcileContext *ctx, Disk source);

/* Records how that has ended. A failure undoes the plan. */
void volume_collect_creation(ReconcileContext *ctx);
void volume_end_creation(ReconcileContext *ctx, const GError *error);

/* Does nothing unless the task's job is that creation. */
void volume_report_creation_progress(ReconcileContext *ctx);
