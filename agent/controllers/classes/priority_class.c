#include "agent/controllers/classes/priority_class.h"

#include "agent/controllers/classes/reconcilers.h"
#include "agent/runtime/builtins.h"
#include "agent/runtime/reconcile.h"

const PriorityClass *priority_class_default(const Store *store)
{
    g_autoptr(GPtrArray) classes = store_list(store, KIND_PRIORITY_CLASS, NULL);
    for (guint i = 0; i < classes->len; i++)
        if (as_priority_class(classes->pdata[i])->global_default)
            return classes->pdata[i];
    return NULL;
}

static void admit_priority_class(const AdmissionContext *ctx,
                                 const PriorityClass *before G_GNUC_UNUSED,
                                 const PriorityClass *after, Problems *problems)
{
    const PriorityClass *current_default = priority_class_default(ctx->runtime->store);
    if (current_default && after->global_default &&
        g_strcmp0(object_name(current_default), object_name(after)) != 0)
        problems_add(
            problems, SEVERITY_ERROR, "globalDefault",
            "the PriorityClass %s is the default already; set its globalDefault to false first",
            object_name(current_default));
    if (g_str_has_prefix(object_name(after), "system-") && !builtins_include(after))
        problems_add(problems, SEVERITY_ERROR, "metadata.name",
                     "names that begin with system- are reserved for the built-in classes");
}

const Reconciler priority_class_reconciler = { .admit = admit_priority_class };
