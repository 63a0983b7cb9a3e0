/* DVPInstanceGroup: survey, plan, carry out, report. The deciding is done in group/. */
#include "agent/controllers/group/group.h"

#include "agent/controllers/instance/disks.h"
#include "agent/controllers/network/address.h"
#include "agent/host/allocator.h"
#include "agent/host/gpu_pool.h"
#include "agent/host/hypervisor.h"
#include "agent/host/shutdown.h"
#include "agent/runtime/deletion.h"
#include "agent/runtime/dependents.h"

enum {
    /* A look that finds nothing new wakes nobody. */
    LOOK_POLL_MS = 100,
    /* Too many things can stand in the way of a step to follow each of them. */
    OBSTACLE_POLL_S = 2,
    /* The plan's times are the wall clock's, which may be set. */
    LONGEST_SLEEP_S = 60,
};

static void link_group(const json_t *group, Links *links)
{
    links_add(links, LINK_FOLLOWS,
              object_key_for(KIND_INSTANCE_CLASS, NULL, group_class_name(group)));
    if (json_text_is(condition_find(json_at(group, "status"), "UpToDate"), "status", "False")) {
        links_add(links, LINK_FOLLOWS, g_strdup(ROOM_TARGET));
        links_add(links, LINK_FOLLOWS, g_strdup(GPU_POOL_TARGET));
    }
}

static json_t *find_class(const Agent *agent, const json_t *group)
{
    return store_find(agent->store, KIND_INSTANCE_CLASS, NULL, group_class_name(group));
}

static void admit_group(const Agent *agent, const json_t *before, const json_t *after,
                        Problems *problems)
{
    static const char *const policy = "spec.template.spec.updatePolicy";
    if (!before)
        hypervisor_warn_of_emulation(agent->hypervisor, problems);
    if (json_text_is(after, policy, "Recreate") && !json_same_at(before, after, "spec.template") &&
        json_at(find_class(agent, after), "spec.etcdDisk"))
        problems_add(problems, SEVERITY_WARNING, policy,
                     "Recreate replaces the class's etcd disks at each roll; masters need InPlace");
    instance_check_class_switch(agent, before, after, find_class(agent, after), GROUP_CLASS_FIELD,
                                problems);
}

static GroupHindrance find_standstill(const Pass *pass)
{
    const char *outage = pass->agent->hypervisor->outage.cause;
    if (object_is_deleting(pass->object))
        return (GroupHindrance){ "Terminating", "Deleting", "it is being deleted" };
    if (object_is_paused(pass->object))
        return (GroupHindrance){ "Paused", "Paused", "it is paused, so the agent changes nothing",
                                 "Remove the annotation " PAUSED_ANNOTATION "." };
    if (outage)
        return (GroupHindrance){ "Waiting", "LibvirtUnreachable", outage,
                                 "Start libvirtd. Guests that run are not affected." };
    if (shutdown_is_under_way(pass->agent))
        return (GroupHindrance){ "Waiting", "HostShutdown", "the host is shutting down",
                                 SHUTDOWN_TIP };
    const char *boot_id = json_text_at(pass->status, "hostBootID");
    if (boot_id && !g_str_equal(boot_id, pass->agent->boot_id))
        return (GroupHindrance){ "Pending", "HostRebooted", "the host has rebooted" };
    return (GroupHindrance){ 0 };
}

static void await_looks(Pass *pass, gboolean has_news)
{
    task_wake_in_ms(pass->task, LOOK_POLL_MS);
    if (!has_news)
        return;
    status_report(pass->status, "Pending", "Accepted", NULL, "its machines are being looked at");
    condition_set_from_summary(pass->status, "Ready", FALSE);
    condition_set_from_summary(pass->status, "UpToDate", FALSE);
    condition_set_from_summary(pass->status, "Complete", FALSE);
}

static void schedule(Pass *pass, const GroupReport *report)
{
    const GroupPlan *plan = report->plan;
    gboolean is_hindered = plan->lacks_spare ||
                           json_text_is(pass->status, "summary.state", "InstanceRefused") ||
                           json_text_is(pass->status, "summary.state", "HostRebooted");
    for (guint i = 0; i < plan->verdicts->len; i++)
        is_hindered |= g_array_index(plan->verdicts, Verdict, i).obstacle != NULL;
    if (is_hindered)
        task_wake_in(pass->task, OBSTACLE_POLL_S);
    if (plan->wake_s)
        task_wake_in(pass->task, MIN(plan->wake_s - report->view->now_s, LONGEST_SLEEP_S));
}

static void plan_and_act(Pass *pass, GroupSurvey *survey, GroupHindrance standstill)
{
    gboolean may_act = !object_is_paused(pass->object) && !object_is_deleting(pass->object);
    GroupView *view = &survey->view;
    GroupReport report = { pass->object, view, .standstill = standstill };
    if (survey->class_obstacle)
        report.unusable = (GroupHindrance){ "Waiting", "ClassNotReady", survey->class_obstacle,
                                            "Create or edit the class, or name another." };
    else if (view->is_cordoned)
        report.unmade = (GroupHindrance){ "Waiting", "HostCordoned",
                                          "the host is cordoned, so no instance is made",
                                          "To end that: dvpnode uncordon" };
    view->is_blind = standstill.state != NULL;
    view->is_cordoned |= !may_act;

    g_auto(GroupPlan) plan = group_survey_plan(survey);
    for (guint i = 0; may_act && i < view->count; i++)
        group_steer_member(pass, survey, &view->members[i],
                           &g_array_index(plan.verdicts, Verdict, i));
    g_autoptr(json_t) created = json_array();
    g_autoptr(GError) refusal = NULL;
    if (!group_create_members(pass, survey, plan.creations, created, &refusal))
        report.unmade = (GroupHindrance){ "Waiting", "InstanceRefused", refusal->message,
                                          "Edit the template." };
    report.plan = &plan;
    report.lack = survey->lack ? survey->lack->message : NULL;
    report.created = created;
    group_report(&report, pass->status);
    schedule(pass, &report);
}

static void reconcile_group(Pass *pass)
{
    json_t *class = find_class(pass->agent, pass->object);
    json_t *generation = json_at(class, "metadata.generation");
    gboolean has_news = !object_is_observed(pass->object) ||
                        !json_same(generation, json_at(pass->status, "classGeneration"));
    json_put(pass->status, "classGeneration", json_deep_copy(generation));

    g_autoptr(GroupSurvey) survey = group_survey_new(pass->agent, pass->object, class);
    GroupHindrance standstill = find_standstill(pass);
    if (survey->is_unseen && !standstill.state)
        await_looks(pass, has_news);
    else
        plan_and_act(pass, survey, standstill);
    json_put_text(pass->status, "hostBootID", pass->agent->boot_id);
}

static gboolean clean_up_group(Pass *pass)
{
    json_t *member = dependents_delete(pass->agent, pass->object);
    if (!member)
        return TRUE;
    reconcile_group(pass);
    deletion_report_part(pass->status, member);
    return FALSE;
}

const Reconciler group_reconciler = {
    .link = link_group,
    .admit = admit_group,
    .forecast = forecast_group,
    .reconcile = reconcile_group,
    .clean_up = clean_up_group,
};
