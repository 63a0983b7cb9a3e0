#include "agent/runtime/reconcile.h"

#include "agent/runtime/deletion.h"
#include "agent/runtime/dependents.h"
#include "agent/runtime/events.h"
#include "agent/runtime/lock.h"

enum {
    MOST_USERS_LISTED = 100,
};

const Reconciler *reconciler_of(const Agent *agent, const json_t *object)
{
    return agent->controllers->reconciler_of(object);
}

void pass_add_status(Pass *pass)
{
    void (*add_status)(Pass *) =
        pass->agent->controllers->add_status[object_kind(pass->object)->id];
    if (add_status)
        add_status(pass);
}

static void list_users(Pass *pass)
{
    g_autoptr(GPtrArray) keys = relations_first_sources(pass->agent->relations, pass->task->key,
                                                        LINK_HOLDS, MOST_USERS_LISTED);
    json_put(pass->status, "usedBy", NULL);
    for (guint i = 0; i < keys->len; i++) {
        g_auto(GStrv) parts = g_strsplit(keys->pdata[i], "/", 3);
        json_array_append_new(json_ensure_array(pass->status, "usedBy"),
                              json_pack("{s:s, s:s*, s:s}", "kind", parts[0], "namespace",
                                        *parts[1] ? parts[1] : NULL, "name", parts[2]));
    }
}

static void store_status(Pass *pass)
{
    list_users(pass);
    json_put(pass->status, "observedGeneration",
             json_integer(json_integer_at(pass->object, "metadata.generation")));
    json_t *stored = json_at(pass->object, "status");
    if (json_same(stored, pass->status))
        return;

    /* Stored objects never change, so the copy can share all that stays the same. */
    g_autoptr(json_t) updated = json_copy(pass->object);
    json_put(updated, "metadata", json_copy(json_at(pass->object, "metadata")));
    json_put(updated, "status", json_incref(pass->status));
    store_put(pass->agent->store, updated);
    if (reconciler_of(pass->agent, updated)->clean_up &&
        !json_same_at(stored, pass->status, "summary.state"))
        events_record_summary(pass->agent, updated);
}

/* Returns whether the object is gone. */
static gboolean reconcile_deletion(Pass *pass)
{
    const Reconciler *reconciler = reconciler_of(pass->agent, pass->object);
    /* The mark outlasts the finalizer, so that the parts are not created again while another
     * finalizer keeps their owner. */
    if (deletion_is_in_foreground(pass->object) && dependents_are_parts(pass->object))
        json_put(pass->status, "deletingParts", json_true());
    json_t *awaited = NULL;
    pass->object = deletion_collect(pass->agent, pass->object, &awaited);
    if (!object_is_deleting(pass->object)) {
        if (reconciler->reconcile)
            reconciler->reconcile(pass);
        return FALSE;
    }

    const char *tip = NULL;
    g_autofree char *blocker = deletion_blocker(pass->agent, pass->object, &tip);
    if (!blocker && !awaited) {
        if (reconciler->clean_up && !reconciler->clean_up(pass))
            return FALSE;
        deletion_finish(pass->agent, pass->object);
        return TRUE;
    }
    if (reconciler->clean_up && json_at(pass->status, "deletingParts") &&
        !object_is_paused(pass->object))
        reconciler->clean_up(pass);
    else if (reconciler->reconcile)
        reconciler->reconcile(pass);
    if (blocker)
        status_report(pass->status, "Terminating", "DeletionWaits", tip, "its deletion waits: %s",
                      blocker);
    else
        deletion_report_part(pass->status, awaited);
    return FALSE;
}

void reconcile(Agent *agent, Task *task)
{
    json_t *object = store_get(agent->store, task->key);
    const Reconciler *reconciler = reconciler_of(agent, object);
    json_t *stored = json_at(object, "status");
    g_autoptr(json_t) status = stored ? json_deep_copy(stored) : json_object();
    Pass pass = { agent, task, object, status };

    if (!object_is_observed(object))
        backoff_reset(&task->backoff);
    json_t *holder = migration_holding(agent, task->key);
    if (holder) {
        agent->controllers->report_locked(&pass, holder);
    } else if (object_is_deleting(object)) {
        if (reconcile_deletion(&pass))
            return;
    } else if (reconciler->reconcile) {
        reconciler->reconcile(&pass);
    }
    if (reconciler->reconcile && store_has(agent->store, task->key))
        store_status(&pass);
}
