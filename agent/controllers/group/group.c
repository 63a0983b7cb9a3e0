#include "agent/controllers/group/group.h"

#include "agent/controllers/instance/disks.h"
#include "agent/host/allocator.h"
#include "agent/host/gpu_pool.h"
#include "agent/host/hypervisor.h"
#include "agent/host/shutdown.h"
#include "agent/runtime/deletion.h"
#include "agent/runtime/dependents.h"

enum {
    /* A VM refresh that finds no change enqueues nothing, so the group has to poll. */
    REFRESH_POLL_MS = 100,
};

static void link_group(const InstanceGroup *group, Links *links)
{
    links_add(links, LINK_FOLLOWS,
              object_key_for(KIND_INSTANCE_CLASS, NULL, group_class_name(group)));
    if (condition_is_false(group, "UpToDate")) {
        links_add(links, LINK_FOLLOWS, g_strdup(ALLOCATOR_TARGET));
        links_add(links, LINK_FOLLOWS, g_strdup(GPU_POOL_TARGET));
    }
}

static const InstanceClass *find_class(const Runtime *runtime, const InstanceGroup *group)
{
    return as_instance_class(
        store_find(runtime->store, KIND_INSTANCE_CLASS, NULL, group_class_name(group)));
}

static void admit_group(const AdmissionContext *ctx, const InstanceGroup *before,
                        const InstanceGroup *after, Problems *problems)
{
    const InstanceTemplate *template = &after->spec.template;
    const InstanceClass *class = find_class(ctx->runtime, after);
    if (!before)
        hypervisor_warn_of_emulation(ctx->host->hypervisor, problems);
    if (template->spec.update_policy == UPDATE_POLICY_RECREATE &&
        !typed_equal(&OR_EMPTY(before)->spec.template, template) && class &&
        typed_is_set(&class->spec.etcd_disk))
        problems_add(
            problems, SEVERITY_WARNING, "spec.template.spec.updatePolicy",
            "Recreate replaces the class's etcd disks at each rollout; masters need InPlace");
    instance_check_class_switch(ctx->runtime, before, after, class,
                                "spec.template.spec.instanceClassName", problems);
}

static GroupBlocker find_group_blocker(const ReconcileContext *ctx)
{
    const char *outage = ctx->host->hypervisor->outage.cause;
    if (object_is_deleting(ctx->object))
        return (GroupBlocker){ REASON_DELETING, "it is being deleted" };
    if (object_is_paused(ctx->object))
        return (GroupBlocker){ REASON_PAUSED, "it is paused, so the agent changes nothing",
                               "Remove the annotation " PAUSED_ANNOTATION "." };
    if (outage)
        return (GroupBlocker){ REASON_LIBVIRT_UNREACHABLE, outage,
                               "Start libvirtd. Guests that run are not affected." };
    if (shutdown_is_in_progress(ctx->host))
        return (GroupBlocker){ REASON_HOST_SHUTDOWN, "the host is shutting down", SHUTDOWN_TIP };
    const char *boot_id = ctx->group->status.host_boot_id;
    if (boot_id && !g_str_equal(boot_id, ctx->host->boot_id))
        return (GroupBlocker){ REASON_HOST_REBOOTED, "the host has rebooted" };
    return (GroupBlocker){ 0 };
}

static void await_refresh(ReconcileContext *ctx, gboolean has_changed)
{
    task_requeue_after_ms(ctx->task, REFRESH_POLL_MS);
    if (!has_changed)
        return;
    status_report(ctx->object, REASON_ACCEPTED, NULL, "checking the state of its VMs");
    condition_set_from_summary(ctx->object, "Ready", FALSE);
    condition_set_from_summary(ctx->object, "UpToDate", FALSE);
    condition_set_from_summary(ctx->object, "Complete", FALSE);
}

static void reconcile_group(ReconcileContext *ctx)
{
    const InstanceGroup *stored = as_instance_group(ctx->stored);
    const InstanceClass *class = find_class(ctx->runtime, stored);
    gint64 generation = OR_EMPTY(class)->metadata.generation;
    gboolean has_changed =
        !object_is_observed(stored) || generation != ctx->group->status.class_generation;
    ctx->group->status.class_generation = generation;

    g_autoptr(GroupState) state = group_state_new(ctx->host, stored, class);
    GroupBlocker group_blocker = find_group_blocker(ctx);
    if (state->awaits_refresh && !group_blocker.state)
        await_refresh(ctx, has_changed);
    else
        group_plan_and_apply(ctx, state, group_blocker);
    text_set(&ctx->group->status.host_boot_id, ctx->host->boot_id);
}

static gboolean clean_up_group(ReconcileContext *ctx)
{
    const Object *member = dependents_delete(ctx->runtime, ctx->stored);
    if (!member)
        return TRUE;
    reconcile_group(ctx);
    deletion_report_dependent(ctx->object, member);
    return FALSE;
}

const Reconciler group_reconciler = {
    .link = link_group,
    .admit = admit_group,
    .dry_run_effects = group_dry_run_effects,
    .reconcile = reconcile_group,
    .clean_up = clean_up_group,
};
