/* DVPInstance: a snapshot of a class, the objects made from it, and a digest of their state. */

#include "agent/deletion.h"
#include "agent/expand.h"
#include "agent/hypervisor.h"
#include "agent/parts.h"
#include "agent/reconcile.h"
#include "base/error.h"

static const char *class_name(const json_t *instance)
{
    return json_text_at(instance, "spec.instanceClassName");
}

/* The instance that holds this is the one of its class that is being updated. */
static char *rollout_target(const json_t *instance)
{
    return g_strconcat("rollout/", class_name(instance), NULL);
}

static void link_instance(const json_t *instance, Links *links)
{
    json_t *status = json_at(instance, "status");
    json_t *snapshot = json_at(status, "classSnapshot");
    links_add(links, snapshot ? LINK_HOLDS : LINK_FOLLOWS,
              object_key_for(KIND_INSTANCE_CLASS, NULL, class_name(instance)));
    links_add(links, json_is_true(json_at(status, "updating")) ? LINK_HOLDS : LINK_FOLLOWS,
              rollout_target(instance));
    if (snapshot)
        parts_link(instance, snapshot, links);

    size_t i;
    json_t *name;
    json_array_foreach (json_at(status, "disks"), i, name)
        links_add(links, LINK_HOLDS,
                  object_key_for(KIND_DISK, object_namespace(instance), json_string_value(name)));
}

static json_t *find_machine(const Pass *pass)
{
    json_t *vm = pass_find(pass, KIND_VM, object_name(pass->object));
    return vm && object_is_owned_by(vm, pass->object) ? vm : NULL;
}

static gboolean apply_class(Pass *pass, const json_t *spec, GError **error)
{
    json_t *snapshot = json_at(pass->status, "classSnapshot");
    if (!parts_apply(pass->agent, pass->object, snapshot ? snapshot : spec, spec,
                     json_ensure_array(pass->status, "disks"), error)) {
        /* The name that stands in the way may be one that only the new class needs. */
        task_wake_in(pass->task, BACKOFF_MOST_S);
        return FALSE;
    }
    if (spec != snapshot)
        json_put(pass->status, "classSnapshot", json_deep_copy(spec));
    return TRUE;
}

static gboolean take_snapshot(Pass *pass, const json_t *class)
{
    g_autofree char *obstacle = class ? expand_obstacle(class) : NULL;
    if (!class || obstacle || object_is_deleting(class)) {
        pass_wait_for(pass, "ClassNotReady", KIND_INSTANCE_CLASS, class_name(pass->object));
        return FALSE;
    }
    json_put(pass->status, "classSnapshot", expand_class_spec(class));
    return TRUE;
}

static void report_outdated(Pass *pass, const char *reason, const char *cause)
{
    g_autofree char *message = g_strconcat("its class has changed, and ", cause, NULL);
    condition_set(pass->status, "UpToDate", FALSE, reason, message);
}

static void follow_class(Pass *pass, const json_t *class)
{
    if (!class) {
        report_outdated(pass, "ClassNotFound", "the new one does not exist");
        return;
    }
    g_autoptr(json_t) spec = expand_class_spec(class);
    if (!json_same(spec, json_at(pass->status, "classSnapshot"))) {
        gboolean running = json_at(find_machine(pass), "status.run") != NULL;
        g_autofree char *rollout = rollout_target(pass->object);
        g_autofree char *obstacle = expand_obstacle(class);
        g_autoptr(GError) error = NULL;
        if (json_text_is(pass->object, "spec.updatePolicy", "Manual")) {
            report_outdated(pass, "UpdateIsManual",
                            "updatePolicy is Manual; set InPlace to update");
            return;
        }
        if (running && relations_is_taken(pass->agent->relations, rollout, pass->task->key)) {
            report_outdated(pass, "WaitingForTurn", "another of its instances is updated first");
            return;
        }
        if (obstacle || !apply_class(pass, spec, &error)) {
            g_autofree char *cause = g_strconcat(
                "the change cannot be made in place: ", obstacle ? obstacle : error->message, NULL);
            report_outdated(pass, "UpdateRefused", cause);
            return;
        }
        if (running)
            json_put(pass->status, "updating", json_true());
    }
    condition_set(pass->status, "UpToDate", TRUE, "UpToDate", NULL);
}

static gboolean make_parts(Pass *pass)
{
    json_t *class = pass_find(pass, KIND_INSTANCE_CLASS, class_name(pass->object));
    g_autoptr(GError) error = NULL;
    if (!json_at(pass->status, "classSnapshot") && !take_snapshot(pass, class))
        return FALSE;
    follow_class(pass, class);
    if (apply_class(pass, json_at(pass->status, "classSnapshot"), &error))
        return TRUE;
    if (error_is(error, ERROR_ALREADY_EXISTS))
        status_report(pass->status, "Pending", "NameTaken",
                      "Delete that object, or give the instance another name.", "%s",
                      error->message);
    else
        status_report(pass->status, "Pending", "PartRefused", "Edit the instance or its class.",
                      "%s", error->message);
    return FALSE;
}

static void copy_condition(Pass *pass, const json_t *vm, const char *type)
{
    json_t *condition = condition_find(json_at(vm, "status"), type);
    if (condition)
        condition_set(pass->status, type, json_text_is(condition, "status", "True"),
                      json_text_at(condition, "reason"), json_text_at(condition, "message"));
    else
        condition_remove(pass->status, type);
}

static void report_gpus(Pass *pass, const json_t *vm)
{
    json_put(pass->status, "gpus", json_deep_copy(json_at(vm, "status.gpus")));
    json_ensure_array(pass->status, "gpus");
    json_put(pass->status, "nvSwitches", json_deep_copy(json_at(vm, "status.nvSwitches")));
    copy_condition(pass, vm, "GPUsReady");
    copy_condition(pass, vm, "NVSwitchesAttached");
    copy_condition(pass, vm, "NUMAAligned");
}

static void report_addresses(Pass *pass, const json_t *vm)
{
    const char *address = json_text_at(vm, "status.ipAddress");
    json_put_text(pass->status, "ipAddress", address);
    json_put(pass->status, "addresses",
             address ? json_pack("[{s:s, s:s}, {s:s, s:s}, {s:s, s:s}]", "type", "InternalIP",
                                 "address", address, "type", "ExternalIP", "address", address,
                                 "type", "Hostname", "address", object_name(vm))
                     : json_array());
}

static void report_machine(Pass *pass, const json_t *vm)
{
    json_t *status = json_at(vm, "status");
    gboolean applied = object_is_observed(vm) && condition_holds(status, "ConfigurationApplied");
    if (applied && (condition_holds(status, "Ready") || json_text_is(status, "phase", "Stopped")))
        json_put(pass->status, "updating", NULL);

    json_put_text(pass->status, "phase", json_text_at(status, "phase"));
    json_put(pass->status, "summary", json_deep_copy(json_at(status, "summary")));
    json_t *current = condition_find(pass->status, "UpToDate");
    if (condition_holds(status, "Ready") && json_text_is(status, "phase", "Running") &&
        json_text_is(current, "status", "False"))
        status_report(pass->status, "Running", "Outdated", NULL, "running; %s",
                      json_text_at(current, "message"));
}

static void report_conditions(Pass *pass, const json_t *vm)
{
    json_t *status = json_at(vm, "status");
    gboolean ready =
        condition_holds(status, "Ready") && !json_text_is(pass->status, "phase", "Terminating");
    condition_set_from_summary(pass->status, "Running", condition_holds(status, "Running"));
    if (ready && json_at(pass->status, "updating"))
        condition_set(pass->status, "Ready", FALSE, "Updating", "a change is being applied");
    else
        condition_set_from_summary(pass->status, "Ready", ready);
    copy_condition(pass, vm, "HardwareAccelerated");
    report_addresses(pass, vm);
    report_gpus(pass, vm);
}

static void reconcile_instance(Pass *pass)
{
    g_autofree char *provider_id = g_strconcat("dvp://", object_name(pass->object), NULL);
    json_put_text(pass->status, "providerID", provider_id);

    gboolean made = object_is_paused(pass->object) || make_parts(pass);
    json_t *vm = find_machine(pass);
    if (made && vm)
        report_machine(pass, vm);
    else if (made)
        pass_report_paused(pass);
    else if (vm)
        json_put_text(pass->status, "phase", json_text_at(vm, "status.phase"));
    report_conditions(pass, vm);
}

static void admit_instance(const Agent *agent, const json_t *before, const json_t *after,
                           Problems *problems)
{
    if (!before)
        hypervisor_warn_of_emulation(agent->hypervisor, problems);
    if (json_same_at(before, after, "spec.instanceClassName"))
        return;
    json_t *class = store_find(agent->store, KIND_INSTANCE_CLASS, NULL, class_name(after));
    g_autofree char *obstacle = class ? expand_obstacle(class) : NULL;
    if (obstacle)
        problems_add(problems, SEVERITY_UNAVAILABLE, "spec.instanceClassName",
                     "the class %s cannot be used: %s", class_name(after), obstacle);
}

static gboolean clean_up_instance(Pass *pass)
{
    json_put(pass->status, "disks", NULL);
    json_put(pass->status, "updating", NULL);
    json_t *part = deletion_cascade(pass->agent, pass->object);
    if (!part)
        return TRUE;
    g_autofree char *label = object_label(part);
    const char *cause = json_text_is(part, "status.phase", "Terminating")
                            ? json_text_at(part, "status.summary.message")
                            : NULL;
    status_report(pass->status, "Terminating", "Deleting",
                  cause ? json_text_at(part, "status.summary.tip") : NULL, "%s: %s", label,
                  cause ? cause : "being deleted");
    report_conditions(pass, find_machine(pass));
    return FALSE;
}

const Reconciler instance_reconciler = {
    .link = link_instance,
    .admit = admit_instance,
    .reconcile = reconcile_instance,
    .clean_up = clean_up_instance,
};
