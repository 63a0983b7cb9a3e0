#include "agent/runtime/deletion.h"

#include "agent/runtime/dependents.h"
#include "agent/runtime/reconcile.h"

void deletion_report_dependent(json_t *status, const json_t *dependent)
{
    g_autofree char *label = object_label(dependent);
    const char *cause = json_text_is(dependent, "status.phase", "Terminating")
                            ? json_text_at(dependent, "status.summary.message")
                            : NULL;
    status_report(status, "Terminating", "Deleting",
                  cause ? json_text_at(dependent, "status.summary.tip") : NULL, "%s: %s", label,
                  cause ? cause : "being deleted");
}

void deletion_finish(Agent *agent, const json_t *object)
{
    dependents_delete(agent, object);
    dependents_remove_events(agent, object);
    store_remove(agent->store, object);
}

char *deletion_blocker(const Agent *agent, const json_t *object, const char **tip)
{
    size_t i;
    json_t *finalizer;
    json_array_foreach (json_at(object, "metadata.finalizers"), i, finalizer) {
        if (propagation_is_finalizer(json_string_value(finalizer)))
            continue;
        *tip = "Let its controller finish, or apply the object with `finalizers: []`.";
        return g_strdup_printf("it has the finalizer %s", json_string_value(finalizer));
    }
    if (object_is_paused(object)) {
        *tip = "Remove the annotation.";
        return g_strdup("it has the annotation " PAUSED_ANNOTATION);
    }

    g_autofree char *key = object_key(object);
    g_autoptr(GPtrArray) holders = list_holders(agent, key);
    if (holders->len == 0)
        return NULL;
    json_t *user = NULL;
    for (i = 0; i < holders->len && (!user || object_is_deleting(user)); i++)
        user = holders->pdata[i];
    if (!object_is_deleting(user))
        *tip = "It is deleted once nothing uses it. Change or delete the objects that use it.";
    g_autofree char *holder = object_arguments(user);
    return holders->len == 1 ? g_strdup_printf("%s uses it", holder)
                             : g_strdup_printf("%s and %u more use it", holder, holders->len - 1);
}

static json_t *remove_finalizer(Agent *agent, const json_t *object, const char *finalizer)
{
    g_autoptr(json_t) updated = object_copy_with_metadata(object);
    object_remove_finalizer(updated, finalizer);
    store_put(agent->store, updated);
    return updated;
}

static json_t *orphan_dependents(Agent *agent, json_t *object)
{
    if (!object_has_finalizer(object, ORPHAN_FINALIZER))
        return object;
    dependents_orphan(agent, object);
    return remove_finalizer(agent, object, ORPHAN_FINALIZER);
}

json_t *deletion_collect(Agent *agent, json_t *object, json_t **awaited)
{
    *awaited = NULL;
    const Reconciler *reconciler = reconciler_of(agent, object);
    json_t *restored =
        reconciler->cancel_deletion ? reconciler->cancel_deletion(agent, object) : NULL;
    if (restored)
        return restored;
    object = orphan_dependents(agent, object);
    if (!deletion_is_in_foreground(object))
        return object;
    dependents_delete(agent, object);
    *awaited = dependents_find_blocking(agent, object);
    return *awaited ? object : remove_finalizer(agent, object, FOREGROUND_FINALIZER);
}

gboolean deletion_is_in_foreground(const json_t *object)
{
    return object_is_deleting(object) && !object_is_paused(object) &&
           object_has_finalizer(object, FOREGROUND_FINALIZER);
}

static gboolean can_remove_now(const Agent *agent, const json_t *marked)
{
    const char *tip = NULL;
    g_autofree char *blocker = deletion_blocker(agent, marked, &tip);
    return !blocker && !json_array_size(json_at(marked, "metadata.finalizers")) &&
           !reconciler_of(agent, marked)->clean_up;
}

json_t *deletion_preview(const Agent *agent, const json_t *object, Propagation propagation)
{
    g_autoptr(json_t) marked = propagation_mark(object, propagation);
    return can_remove_now(agent, marked) ? NULL : g_steal_pointer(&marked);
}

json_t *deletion_begin(Agent *agent, const json_t *object, Propagation propagation)
{
    json_t *marked = deletion_preview(agent, object, propagation);
    if (!marked) {
        deletion_finish(agent, object);
        return NULL;
    }
    if (!json_same(marked, object))
        store_put(agent->store, marked);
    /* Orphan the dependents in the same commit, so that no later request can get them deleted. */
    json_t *stored = orphan_dependents(agent, marked);
    if (can_remove_now(agent, stored))
        deletion_finish(agent, stored);
    return marked;
}

void deletion_request(Agent *agent, const json_t *object, gboolean orphan)
{
    json_decref(deletion_begin(agent, object, orphan ? PROPAGATION_ORPHAN : PROPAGATION_DEFAULT));
}
