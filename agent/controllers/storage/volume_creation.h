/* Plans the file of a disk or snapshot in its status, and then creates the file in a job. */
#pragma once

#include "agent/controllers/storage/volume.h"

/* Records the plan in the status. The cached file of `base_of`, if any, becomes the backing file.
 * `base_of` may be NULL. */
void volume_plan(Volume *volume, const StorageClass *class, const char *format, gint64 bytes,
                 const Volume *base_of);

/* Resumes a plan from an earlier reconcile. While the plan has to wait, VMs may use its source.
 * Returns FALSE if it reported a blocker. */
gboolean volume_resume_plan(ReconcileContext *ctx);

/* Starts the job that creates the planned file from `source`. Takes ownership of `source`. */
void volume_start_creation(ReconcileContext *ctx, Disk source);

/* Record the creation job's result, or `error`. A failure after work began discards the plan. */
void volume_collect_creation(ReconcileContext *ctx);
void volume_end_creation(ReconcileContext *ctx, const GError *error);

/* Does nothing unless the task's job is creating the file. */
void volume_report_creation_progress(ReconcileContext *ctx);
