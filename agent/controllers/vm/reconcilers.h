/* The reconcilers of VirtualMachine and its Start, Stop and Restart operations. */
#pragma once

#include "agent/runtime/reconcile.h"

extern const Reconciler machine_reconciler;
extern const Reconciler operation_reconciler;
