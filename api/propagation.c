#include "api/propagation.h"

#include "api/object.h"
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

static void set_finalizer(json_t *object, const char *finalizer, gboolean is_wanted)
{
    if (is_wanted == object_has_finalizer(object, finalizer))
        return;
    if (is_wanted)
        json_array_append_new(json_ensure_array(object, "metadata.finalizers"),
                              json_string(finalizer));
    else
        object_remove_finalizer(object, finalizer);
}

json_t *propagation_mark(const json_t *object, Propagation propagation)
{
    json_t *marked = object_copy_with_metadata(object);
    g_autofree char *now = clock_format(clock_now_s());
    if (!object_is_deleting(marked))
        json_put_text(marked, "metadata.deletionTimestamp", now);
    if (propagation != PROPAGATION_DEFAULT) {
        set_finalizer(marked, ORPHAN_FINALIZER, propagation == PROPAGATION_ORPHAN);
        set_finalizer(marked, FOREGROUND_FINALIZER, propagation == PROPAGATION_FOREGROUND);
    }
    return marked;
}
