#include "agent/runtime/deletion.h"

#include "agent/runtime/dependents.h"
#include "agent/runtime/reconcile.h"

void deletion_report_dependent(MutableObject owner, const Object *dependent)
{
    g_autofree char *label = object_label(dependent);
    const Summary *summary = &dependent->status.summary;
    const char *cause = dependent->status.phase == PHASE_TERMINATING ? summary->message : NULL;
    status_report(owner, REASON_DELETING, cause ? summary->tip : NULL, "%s: %s", label,
                  cause ? cause : "being deleted");
}

void deletion_finish(Runtime *runtime, AnyObject object)
{
    dependents_delete(runtime, object.object);
    dependents_remove_events(runtime, object.object);
    store_remove(runtime->store, object);
}

char *deletion_blocker(const Runtime *runtime, AnyObject object, const char **tip)
{
    list_foreach (finalizer, &object.object->metadata.finalizers) {
        if (propagation_is_finalizer(*finalizer))
            continue;
        *tip = "Let its controller finish, or apply the object with `finalizers: []`.";
        return g_strdup_printf("it has the finalizer %s", *finalizer);
    }
    if (object_is_paused(object)) {
        *tip = "Remove the annotation.";
        return g_strdup("it has the annotation " PAUSED_ANNOTATION);
    }

    g_autofree char *key = object_key(object);
    g_autoptr(GPtrArray) holders = list_holders(runtime, key);
    if (holders->len == 0)
        return NULL;
    const Object *user = NULL;
    for (guint i = 0; i < holders->len && (!user || object_is_deleting(user)); i++)
        user = holders->pdata[i];
    if (!object_is_deleting(user))
        *tip = "It is deleted once nothing uses it. Change or delete the objects that use it.";
    g_autofree char *holder = object_arguments(user);
    return holders->len == 1 ? g_strdup_printf("%s uses it", holder)
                             : g_strdup_printf("%s and %u more use it", holder, holders->len - 1);
}

static const Object *remove_finalizer(Runtime *runtime, const Object *object, const char *finalizer)
{
    g_autoptr(Object) updated = object_copy(object);
    texts_remove(&updated->metadata.finalizers, finalizer);
    store_put(runtime->store, updated);
    return updated;
}

static const Object *orphan_dependents(Runtime *runtime, const Object *object)
{
    if (!object_has_finalizer(object, ORPHAN_FINALIZER))
        return object;
    dependents_orphan(runtime, object);
    return remove_finalizer(runtime, object, ORPHAN_FINALIZER);
}

const Object *deletion_collect(Runtime *runtime, const Object *object)
{
    const Reconciler *reconciler = reconciler_of(runtime, object);
    if (reconciler->cancel_deletion && reconciler->cancel_deletion(runtime, object))
        return NULL;
    object = orphan_dependents(runtime, object);
    if (!deletion_is_in_foreground(object))
        return NULL;
    dependents_delete(runtime, object);
    const Object *awaited = dependents_find_blocking(runtime, object);
    if (!awaited)
        remove_finalizer(runtime, object, FOREGROUND_FINALIZER);
    return awaited;
}

gboolean deletion_is_in_foreground(AnyObject object)
{
    return object_is_deleting(object) && !object_is_paused(object) &&
           object_has_finalizer(object, FOREGROUND_FINALIZER);
}

static gboolean can_remove_now(const Runtime *runtime, const Object *marked)
{
    const char *tip = NULL;
    g_autofree char *blocker = deletion_blocker(runtime, marked, &tip);
    return !blocker && !marked->metadata.finalizers.len &&
           !reconciler_of(runtime, marked)->clean_up;
}

Object *deletion_preview(const Runtime *runtime, AnyObject object, Propagation propagation)
{
    g_autoptr(Object) marked = propagation_mark(object, propagation);
    return can_remove_now(runtime, marked) ? NULL : g_steal_pointer(&marked);
}

Object *deletion_begin(Runtime *runtime, AnyObject object, Propagation propagation)
{
    Object *marked = deletion_preview(runtime, object, propagation);
    if (!marked) {
        deletion_finish(runtime, object);
        return NULL;
    }
    if (!object_equal(marked, object))
        store_put(runtime->store, marked);
    /* Orphan the dependents in the same commit, so that no later request can get them deleted. */
    const Object *stored = orphan_dependents(runtime, marked);
    if (can_remove_now(runtime, stored))
        deletion_finish(runtime, stored);
    return marked;
}

void deletion_request(Runtime *runtime, AnyObject object, gboolean orphan)
{
    object_unref(
        deletion_begin(runtime, object, orphan ? PROPAGATION_ORPHAN : PROPAGATION_DEFAULT));
}
