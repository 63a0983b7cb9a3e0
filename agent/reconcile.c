#include "agent/reconcile.h"

#include "agent/deletion.h"
#include "agent/events.h"
#include "agent/migration/migration.h"

enum {
    MOST_USERS_LISTED = 100,
    PROGRESS_INTERVAL_S = 1,
};

const Reconciler *reconciler_of(const json_t *object)
{
    static const Reconciler passive = { 0 };
    static const Reconciler *const reconcilers[KIND_COUNT] = {
        [KIND_INSTANCE_CLASS] = &instance_class_reconciler,
        [KIND_INSTANCE] = &instance_reconciler,
        [KIND_VM] = &machine_reconciler,
        [KIND_DISK] = &disk_reconciler,
        [KIND_IMAGE] = &image_reconciler,
        [KIND_CLUSTER_IMAGE] = &image_reconciler,
        [KIND_VM_CLASS] = &vm_class_reconciler,
        [KIND_SECRET] = &secret_reconciler,
        [KIND_STORAGE_CLASS] = &storage_class_reconciler,
        [KIND_GPU_CLASS] = &gpu_class_reconciler,
        [KIND_GPU_QUARANTINE] = &gpu_quarantine_reconciler,
        [KIND_HOST] = &host_reconciler,
        [KIND_VM_OPERATION] = &operation_reconciler,
        [KIND_PRIORITY_CLASS] = &priority_class_reconciler,
        [KIND_ATTACHMENT] = &attachment_reconciler,
        [KIND_DISK_SNAPSHOT] = &snapshot_reconciler,
        [KIND_VM_ADDRESS] = &address_reconciler,
        [KIND_PEER] = &peer_reconciler,
        [KIND_MIGRATION] = &migration_reconciler,
        [KIND_INSTANCE_GROUP] = &group_reconciler,
    };
    const Reconciler *reconciler = reconcilers[object_kind(object)->id];
    return reconciler ? reconciler : &passive;
}

GPtrArray *list_holders(const Agent *agent, const char *target)
{
    g_autoptr(GPtrArray) keys = relations_sources(agent->relations, target, LINK_HOLDS);
    GPtrArray *holders = g_ptr_array_new();
    for (guint i = 0; i < keys->len; i++)
        g_ptr_array_add(holders, store_get(agent->store, keys->pdata[i]));
    return holders;
}

static void list_users(Pass *pass)
{
    g_autoptr(GPtrArray) holders = list_holders(pass->agent, pass->task->key);
    json_put(pass->status, "usedBy", NULL);
    for (guint i = 0; i < MIN(holders->len, MOST_USERS_LISTED); i++) {
        json_t *holder = holders->pdata[i];
        json_array_append_new(json_ensure_array(pass->status, "usedBy"),
                              json_pack("{s:s, s:s*, s:s}", "kind", object_kind(holder)->name,
                                        "namespace", object_namespace(holder), "name",
                                        object_name(holder)));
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
    if (reconciler_of(updated)->clean_up && !json_same_at(stored, pass->status, "summary.state"))
        events_record_summary(pass->agent, updated);
}

void reconcile(Agent *agent, Task *task)
{
    json_t *object = store_get(agent->store, task->key);
    const Reconciler *reconciler = reconciler_of(object);
    json_t *stored = json_at(object, "status");
    g_autoptr(json_t) status = stored ? json_deep_copy(stored) : json_object();
    Pass pass = { agent, task, object, status };

    if (!object_is_observed(object))
        backoff_reset(&task->backoff);
    const char *tip = NULL;
    json_t *migration = migration_holding(agent, task->key);
    g_autofree char *obstacle =
        object_is_deleting(object) && !migration ? deletion_obstacle(agent, object, &tip) : NULL;
    if (migration) {
        migration_report_held(&pass, migration);
    } else if (object_is_deleting(object) && !obstacle) {
        if (!reconciler->clean_up || reconciler->clean_up(&pass)) {
            deletion_finish(agent, object);
            return;
        }
    } else if (reconciler->reconcile) {
        reconciler->reconcile(&pass);
    }
    if (obstacle)
        status_report(status, "Terminating", "DeletionWaits", tip, "its deletion waits: %s",
                      obstacle);
    if (reconciler->reconcile && store_get(agent->store, task->key))
        store_status(&pass);
}

json_t *pass_find(const Pass *pass, KindId kind, const char *name)
{
    return store_find(pass->agent->store, kind, object_namespace(pass->object), name);
}

gboolean pass_may_act(Pass *pass)
{
    return !object_is_paused(pass->object) && task_is_free(pass->task);
}

void pass_wait_for(Pass *pass, const char *state, KindId kind, const char *name)
{
    pass_wait_in(pass, state, kind, object_namespace(pass->object), name);
}

void pass_wait_in(Pass *pass, const char *state, KindId kind, const char *namespace,
                  const char *name)
{
    json_t *other = store_find(pass->agent->store, kind, namespace, name);
    g_autofree char *label = kind_label(&kinds[kind], name);
    const char *cause = json_text_at(other, "status.summary.message");
    if (!other) {
        g_autofree char *tip =
            g_strdup_printf("Create the %s %s, or correct the name.", kinds[kind].name, name);
        status_report(pass->status, "Pending", state, tip, "%s does not exist", label);
    } else if (object_is_deleting(other)) {
        status_report(pass->status, "Pending", state, "Create it again once it is gone.",
                      "%s is being deleted", label);
    } else {
        status_report(pass->status, "Pending", state, json_text_at(other, "status.summary.tip"),
                      "%s: %s", label, cause ? cause : "not ready yet");
    }
}

void pass_report_retry(Pass *pass, const char *phase, const char *state, const Backoff *backoff)
{
    g_autofree char *tip = g_strdup_printf("The next try is at %s, after %u that failed.",
                                           backoff->until, backoff->failures);
    status_report(pass->status, phase, state, tip, "%s", backoff->cause);
}

void pass_report_ready(Pass *pass)
{
    status_report(pass->status, "Ready", "Ready", NULL, "ready for use");
    condition_set_from_summary(pass->status, "Ready", TRUE);
}

void pass_report_paused(Pass *pass)
{
    status_report(pass->status, "Pending", "Paused", "Remove the annotation " PAUSED_ANNOTATION ".",
                  "it is paused, so the agent changes nothing");
}

void pass_put_progress(Pass *pass, gint64 done, gint64 total)
{
    int tenths = total ? (int)CLAMP(1000 * (double)done / (double)total, 0, 999) : 0;
    json_put(pass->status, "progress", json_sprintf("%d.%d%%", tenths / 10, tenths % 10));
}

void pass_report_progress(Pass *pass, const Progress *progress)
{
    pass_put_progress(pass, progress->done, progress->total);
    task_wake_in(pass->task, PROGRESS_INTERVAL_S);
}
