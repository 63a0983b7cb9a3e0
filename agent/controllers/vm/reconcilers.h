#pragma once

/* The reconcilers of VirtualMachine and its Start, Stop and Restart operations. */

#include "agent/runtime/reconcile.h"

extern const Reconciler machine_reconciler;
extern const Reconciler operation_reconciler;
