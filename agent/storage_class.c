/* StorageClass: it only describes. */
#include "agent/reconcile.h"

const Reconciler storage_class_reconciler = { .reconcile = pass_report_ready };
