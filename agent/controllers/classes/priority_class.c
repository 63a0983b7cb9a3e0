#include "agent/controllers/classes/priority_class.h"

#include "agent/controllers/classes/reconcilers.h"
#include "agent/runtime/builtins.h"
#include "agent/runtime/reconcile.h"

json_t *priority_class_default(const Store *store)
{
    g_autoptr(GPtrArray) classes = store_list(store, KIND_PRIORITY_CLASS, NULL);
    for (guint i = 0; i < classes->len; i++)
        if (json_is_true(json_at(classes->pdata[i], "globalDefault")))
            return classes->pdata[i];
    return NULL;
}

static void admit_priority_class(const Agent *agent, const json_t *before G_GNUC_UNUSED,
                                 const json_t *after, Problems *problems)
{
    json_t *current_default = priority_class_default(agent->store);
    if (current_default && json_is_true(json_at(after, "globalDefault")) &&
        !json_same_at(current_default, after, "metadata.name"))
        problems_add(
            problems, SEVERITY_ERROR, "globalDefault",
            "the PriorityClass %s is the default already; set its globalDefault to false first",
            object_name(current_default));
    if (g_str_has_prefix(object_name(after), "system-") && !builtins_include(after))
        problems_add(problems, SEVERITY_ERROR, "metadata.name",
                     "names that begin with system- are reserved for the built-in classes");
}

const Reconciler priority_class_reconciler = { .admit = admit_priority_class };
