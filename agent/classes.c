/* The kinds that only describe: instance classes, machine classes and storage classes. */

#include "agent/expand.h"
#include "agent/reconcile.h"

static void reconcile_class(Pass *pass)
{
    g_autofree char *obstacle =
        object_kind(pass->object)->id == KIND_INSTANCE_CLASS ? expand_obstacle(pass->object) : NULL;
    if (obstacle)
        status_report(pass->status, "Pending", "NotSupported", "Edit the class.", "%s", obstacle);
    else
        status_report(pass->status, "Ready", "Ready", NULL, "ready for use");
    condition_set_from_summary(pass->status, "Ready", !obstacle);
}

const Reconciler class_reconciler = { .reconcile = reconcile_class };
