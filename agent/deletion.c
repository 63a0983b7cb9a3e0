#include "agent/deletion.h"

#include "agent/builtins.h"
#include "agent/reconcile.h"
#include "api/membership.h"
#include "base/clock.h"

static gboolean is_plain_event(const json_t *object)
{
    return object_kind(object)->id == KIND_EVENT &&
           !json_array_size(json_at(object, "metadata.finalizers"));
}

/* A name is not enough: the owner of that name may have been an earlier object. */
static GPtrArray *list_dependents(const Agent *agent, const json_t *owner)
{
    g_autofree char *key = object_key(owner);
    g_autoptr(GPtrArray) keys = relations_sources(agent->relations, key, LINK_OWNED_BY);
    GPtrArray *dependents = g_ptr_array_new();
    for (guint i = 0; i < keys->len; i++) {
        json_t *dependent = store_get(agent->store, keys->pdata[i]);
        if (object_is_owned_by(dependent, owner) && !g_str_equal(keys->pdata[i], key))
            g_ptr_array_add(dependents, dependent);
    }
    return dependents;
}

static void disown(Agent *agent, const json_t *dependent, const json_t *owner)
{
    g_autoptr(json_t) updated = json_deep_copy(dependent);
    if (object_kind(owner)->id == KIND_INSTANCE_GROUP)
        membership_end(updated);
    object_drop_owner(updated, object_uid(owner));
    store_put(agent->store, updated);
}

/* An owner of a kind that the agent does not serve may well exist. */
static gboolean has_other_owner(const Agent *agent, const json_t *dependent, const json_t *owner)
{
    size_t i;
    json_t *reference;
    json_array_foreach (json_at(dependent, "metadata.ownerReferences"), i, reference) {
        const Kind *kind = object_kind(reference);
        if (!kind)
            return TRUE;
        json_t *other = store_find(agent->store, kind->id, object_namespace(dependent),
                                   json_text_at(reference, "name"));
        if (other && json_text_is(reference, "uid", object_uid(other)) &&
            !json_text_is(reference, "uid", object_uid(owner)))
            return TRUE;
    }
    return FALSE;
}

static void mark(Agent *agent, const json_t *object)
{
    if (object_is_deleting(object))
        return;
    g_autoptr(json_t) marked = json_deep_copy(object);
    g_autofree char *now = clock_format(clock_now_s());
    json_put_text(marked, "metadata.deletionTimestamp", now);
    store_put(agent->store, marked);
}

json_t *deletion_cascade(Agent *agent, const json_t *owner)
{
    g_autoptr(GPtrArray) dependents = list_dependents(agent, owner);
    json_t *remaining = NULL;
    for (guint i = 0; i < dependents->len; i++) {
        json_t *dependent = dependents->pdata[i];
        if (is_plain_event(dependent))
            continue;
        if (builtins_include(dependent) || has_other_owner(agent, dependent, owner)) {
            disown(agent, dependent, owner);
            continue;
        }
        mark(agent, dependent);
        if (!remaining || object_kind(dependent)->id < object_kind(remaining)->id)
            remaining = dependent;
    }
    return remaining;
}

void deletion_report_part(json_t *status, const json_t *part)
{
    g_autofree char *label = object_label(part);
    const char *cause = json_text_is(part, "status.phase", "Terminating")
                            ? json_text_at(part, "status.summary.message")
                            : NULL;
    status_report(status, "Terminating", "Deleting",
                  cause ? json_text_at(part, "status.summary.tip") : NULL, "%s: %s", label,
                  cause ? cause : "being deleted");
}

void deletion_finish(Agent *agent, const json_t *object)
{
    deletion_cascade(agent, object);
    g_autoptr(GPtrArray) dependents = list_dependents(agent, object);
    for (guint i = 0; i < dependents->len; i++)
        if (is_plain_event(dependents->pdata[i]))
            store_remove(agent->store, dependents->pdata[i]);
    store_remove(agent->store, object);
}

char *deletion_obstacle(const Agent *agent, const json_t *object, const char **tip)
{
    json_t *finalizer = json_array_get(json_at(object, "metadata.finalizers"), 0);
    if (finalizer) {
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
    for (guint i = 0; i < holders->len && (!user || object_is_deleting(user)); i++)
        user = holders->pdata[i];
    if (!object_is_deleting(user))
        *tip = "Delete what uses it, or have that use something else.";
    g_autofree char *holder = object_arguments(user);
    return holders->len == 1 ? g_strdup_printf("%s uses it", holder)
                             : g_strdup_printf("%s and %u more use it", holder, holders->len - 1);
}

void deletion_request(Agent *agent, const json_t *object, gboolean orphan)
{
    g_autoptr(GPtrArray) dependents = list_dependents(agent, object);
    for (guint i = 0; orphan && i < dependents->len; i++)
        if (!is_plain_event(dependents->pdata[i]))
            disown(agent, dependents->pdata[i], object);

    const char *tip = NULL;
    g_autofree char *obstacle = deletion_obstacle(agent, object, &tip);
    if (obstacle || reconciler_of(object)->clean_up)
        mark(agent, object);
    else
        deletion_finish(agent, object);
}
