/* The reconcilers of disks, images, snapshots, attachments and storage classes. */
#pragma once

#include "agent/runtime/reconcile.h"

extern const Reconciler attachment_reconciler;
extern const Reconciler disk_reconciler;
extern const Reconciler image_reconciler;
extern const Reconciler snapshot_reconciler;
extern const Reconciler storage_class_reconciler;
