#include "api/propagation.h"

#include "base/clock.h"

const char *const propagation_names[] = {
    [PROPAGATION_BACKGROUND] = "Background",
    [PROPAGATION_FOREGROUND] = "Foreground",
    [PROPAGATION_ORPHAN] = "Orphan",
    [PROPAGATION_DEFAULT] = NULL,
};

gboolean propagation_is_finalizer(const char *finalizer)
{
    return g_strcmp0(finalizer, ORPHAN_FINALIZER) == 0 ||
           g_strcmp0(finalizer, FOREGROUND_FINALIZER) == 0;
}

static void set_finalizer(Object *object, const char *finalizer, gboolean is_wanted)
{
    if (!is_wanted)
        texts_remove(&object->metadata.finalizers, finalizer);
    else if (!object_has_finalizer(object, finalizer))
        texts_add(&object->metadata.finalizers, finalizer);
}

Object *propagation_mark(AnyObject any, Propagation propagation)
{
    Object *marked = object_copy(any);
    if (!object_is_deleting(marked))
        text_take(&marked->metadata.deletion_timestamp, clock_format(clock_now_s()));
    if (propagation != PROPAGATION_DEFAULT) {
        set_finalizer(marked, ORPHAN_FINALIZER, propagation == PROPAGATION_ORPHAN);
        set_finalizer(marked, FOREGROUND_FINALIZER, propagation == PROPAGATION_FOREGROUND);
    }
    return marked;
}
