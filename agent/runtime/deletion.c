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

void deletion_finish(Agent *agent, AnyObject object)
{
    dependents_delete(agent, object.object);
    dependents_remove_events(agent, object.object);
    store_remove(agent->store, object);
}

char *deletion_blocker(const Agent *agent, AnyObject object, const char **tip)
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
    g_autoptr(GPtrArray) holders = list_holders(agent, key);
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

static const Object *remove_finalizer(Agent *agent, const Object *object, const char *finalizer)
{
    g_autoptr(Object) updated = object_copy(object);
    texts_remove(&updated->metadata.finalizers, finalizer);
    store_put(agent->store, updated);
    return updated;
}

static const Object *orphan_dependents(Agent *agent, const Object *object)
{
    if (!object_has_finalizer(object, ORPHAN_FINALIZER))
        return object;
    dependents_orphan(agent, object);
    return remove_finalizer(agent, object, ORPHAN_FINALIZER);
}

const Object *deletion_collect(Agent *agent, const Object *object)
{
    const Reconciler *reconciler = reconciler_of(agent, object);
    if (reconciler->cancel_deletion && reconciler->cancel_deletion(agent, object))
        return NULL;
    object = orphan_dependents(agent, object);
    if (!deletion_is_in_foreground(object))
        return NULL;
    dependents_delete(agent, object);
    const Object *awaited = dependents_find_blocking(agent, object);
    if (!awaited)
        remove_finalizer(agent, object, FOREGROUND_FINALIZER);
    return awaited;
}

gboolean deletion_is_in_foreground(AnyObject object)
{
    return object_is_deleting(object) && !object_is_paused(object) &&
           object_has_finalizer(object, FOREGROUND_FINALIZER);
}

static gboolean can_remove_now(const Agent *agent, const Object *marked)
{
    const char *tip = NULL;
    g_autofree char *blocker = deletion_blocker(agent, marked, &tip);
    return !blocker && !marked->metadata.finalizers.len && !reconciler_of(agent, marked)->clean_up;
}

Object *deletion_preview(const Agent *agent, AnyObject object, Propagation propagation)
{
    g_autoptr(Object) marked = propagation_mark(object, propagation);
    return can_remove_now(agent, marked) ? NULL : g_steal_pointer(&marked);
}

Object *deletion_begin(Agent *agent, AnyObject object, Propagation propagation)
{
    Object *marked = deletion_preview(agent, object, propagation);
    if (!marked) {
        deletion_finish(agent, object);
        return NULL;
    }
    if (!object_equal(marked, object))
        store_put(agent->store, marked);
    /* Orphan the dependents in the same commit, so that no later request can get them deleted. */
    const Object *stored = orphan_dependents(agent, marked);
    if (can_remove_now(agent, stored))
        deletion_finish(agent, stored);
    return marked;
}

void deletion_request(Agent *agent, AnyObject object, gboolean orphan)
{
    object_unref(deletion_begin(agent, object, orphan ? PROPAGATION_ORPHAN : PROPAGATION_DEFAULT));
}
