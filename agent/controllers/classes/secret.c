/* The admission check of Secrets, which rejects changes to an immutable Secret. */
#include "agent/controllers/classes/reconcilers.h"
#include "agent/runtime/reconcile.h"

#define IMMUTABLE "cannot be changed in an immutable Secret; create a new one instead"

static void admit_secret(const AdmissionContext *ctx G_GNUC_UNUSED, const Secret *before,
                         const Secret *after, Problems *problems)
{
    if (!before || !before->immutable)
        return;
    if (!typed_equal(&before->data, &after->data))
        problems_add(problems, SEVERITY_ERROR, "data", IMMUTABLE);
    if (!after->immutable)
        problems_add(problems, SEVERITY_ERROR, "immutable", IMMUTABLE);
}

const Reconciler secret_reconciler = { .admit = admit_secret };
