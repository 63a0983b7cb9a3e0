/* The reconcilers of the Host and of the small kinds that other objects refer to. */
#pragma once

#include "agent/runtime/reconcile.h"

extern const Reconciler gpu_class_reconciler;
extern const Reconciler gpu_quarantine_reconciler;
extern const Reconciler host_reconciler;
extern const Reconciler priority_class_reconciler;
extern const Reconciler secret_reconciler;
extern const Reconciler vm_class_reconciler;
