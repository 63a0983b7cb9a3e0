/* The admission check of Secrets, which rejects changes to an immutable Secret. */
#include "agent/controllers/classes/reconcilers.h"
#include "agent/runtime/reconcile.h"

static void admit_secret(const Agent *agent G_GNUC_UNUSED, const json_t *before,
                         const json_t *after, Problems *problems)
{
    static const char *const fields[] = { "data", "immutable" };
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        if (json_is_true(json_at(before, "immutable")) && !json_same_at(before, after, fields[i]))
            problems_add(problems, SEVERITY_ERROR, fields[i],
                         "cannot be changed in an immutable Secret; create a new one instead");
}

const Reconciler secret_reconciler = { .admit = admit_secret };
