#include "group/report.h"

#include "api/status.h"
#include "base/clock.h"
#include "group/finding.h"
#include "group/member.h"
#include "model/membership.h"

enum {
    MAX_LISTED = 100,
};

typedef struct {
    int present, ready, updated, waiting, stopped, leaving;
} Counts;

/* Takes ownership of `finding`. */
static void keep_worse(Finding *worst, Finding finding)
{
    if (finding.rank < worst->rank) {
        finding_clear(worst);
        *worst = finding;
    } else {
        finding_clear(&finding);
    }
}

static Finding finding_of_blocker(FindingRank rank, const GroupBlocker *blocker)
{
    return (Finding){ blocker->state ? rank : FINDING_NONE, blocker->state,
                      .message = g_strdup(blocker->message), .tip = g_strdup(blocker->tip) };
}

static void count_member(Counts *counts, const Member *member, const Decision *decision)
{
    GroupStep taken = decision->wait ? STEP_NONE : decision->step;
    if (member->is_deleting || taken == STEP_REMOVE || taken == STEP_REPLACE) {
        counts->leaving++;
        return;
    }
    gboolean is_updated_in_place = decision->state->on_trial_since && !decision->state->new;
    gboolean is_update_pending =
        member->is_updating &&
        (is_updated_in_place || condition_is_false(member->instance, "UpToDate"));
    counts->present++;
    counts->ready += member->health == MEMBER_READY;
    counts->updated += member->drift == DRIFT_NONE && !is_update_pending &&
                       !member_has_new_user_data(member->instance);
    counts->waiting += member->health == MEMBER_BLOCKED;
    counts->stopped += member->health == MEMBER_STOPPED;
}

static void add_entry(MemberStatusList *entries, const Instance *instance, const Decision *decision,
                      const Finding *finding)
{
    if (!typed_is_set(decision->state) &&
        (finding->rank == FINDING_NONE || entries->len >= MAX_LISTED))
        return;
    g_autofree char *until = decision->until_s ? clock_format(decision->until_s) : NULL;
    MemberStatus entry = {
        .name = object_name(instance),
        .uid = object_uid(instance),
        .step = finding_step_name(decision->step),
        .state = finding->member_state ? finding->member_state : finding->state,
        .message = finding->message,
        .until = until,
        .record = *decision->state,
    };
    list_append(entries, &entry);
}

static Finding finding_of_creation(const GroupReport *report, const Instance *instance)
{
    Reason state = report->plan->state->rolling ? REASON_ROLLING : REASON_SCALING;
    return (Finding){ FINDING_PROGRESS, state, REASON_ACCEPTED,
                      g_strdup_printf("%s is being created", object_name(instance)) };
}

static Finding finding_of_shortage(const GroupReport *report)
{
    return (Finding){
        FINDING_HALT,
        REASON_NO_ROOM_TO_EXPAND,
        .message =
            g_strdup_printf("the rollout must create a new instance before it deletes an "
                            "old one, and the host has no capacity for it: %s",
                            report->shortage ? report->shortage : "other instances need it first"),
        .tip = g_strdup("Free some resources, or set spec.rollout.maxUnavailable to 1, so that "
                        "an old instance is deleted first."),
    };
}

static void add_group_findings(const GroupReport *report, int missing, Finding *worst)
{
    const GroupPlan *plan = report->plan;
    keep_worse(worst, finding_of_blocker(FINDING_HEALTH_UNKNOWN, &report->health_unknown));
    if (missing || plan->lacks_capacity)
        keep_worse(worst, finding_of_blocker(FINDING_CLASS, &report->class_blocker));
    if (missing || plan->lacks_capacity || plan->creations)
        keep_worse(worst, finding_of_blocker(FINDING_NOT_CREATED, &report->creation_blocker));
    if (plan->lacks_capacity && !report->creation_blocker.state)
        keep_worse(worst, finding_of_shortage(report));
    if (plan->unremovable)
        keep_worse(
            worst,
            (Finding){ FINDING_HELD, REASON_PROTECTED,
                       .message = g_strdup_printf("it has %d too many instances, and the rest are "
                                                  "protected or paused, or have lost a file",
                                                  plan->unremovable),
                       .tip = g_strdup("Remove " REMOVAL_ANNOTATION " or " PAUSED_ANNOTATION
                                       " from one of them.") });
}

static void put_counts(InstanceGroupStatus *status, const GroupReport *report, const Counts *counts)
{
    optional_set(status, wanted_replicas, report->view->policy.replicas);
    optional_set(status, replicas, counts->present);
    optional_set(status, ready_replicas, counts->ready);
    optional_set(status, updated_replicas, counts->updated);
    optional_set(status, waiting_replicas, counts->waiting);
    text_take(&status->selector, g_strdup_printf(GROUP_LABEL "=%s", object_name(report->group)));
}

static void put_summary(InstanceGroup *edited, const GroupReport *report, const Counts *counts,
                        const Finding *worst)
{
    int wanted = report->view->policy.replicas;
    gboolean is_complete = worst->rank >= FINDING_INFO;
    if (!is_complete)
        status_report(edited, worst->state, worst->tip, "%s", worst->message);
    else if (counts->stopped)
        status_report(edited, REASON_READY, NULL, "%d of %d ready, and %d stopped", counts->ready,
                      wanted, counts->stopped);
    else
        status_report(edited, REASON_READY, NULL, "%d of %d ready", counts->ready, wanted);

    gboolean shrinks = counts->leaving && !report->plan->state->rolling;
    gboolean is_ready = counts->ready >= wanted && !shrinks;
    gboolean is_current = counts->updated == counts->present;
    g_autofree char *ready = g_strdup_printf("%d of %d ready", counts->ready, wanted);
    g_autofree char *current =
        g_strdup_printf("%d of %d up to date", counts->updated, counts->present);
    condition_set(edited, "Ready", is_ready,
                  is_ready  ? "Ready"
                  : shrinks ? "Shrinking"
                            : "TooFewReady",
                  ready);
    condition_set(edited, "UpToDate", is_current, is_current ? "UpToDate" : "Outdated", current);
    condition_set_from_summary(edited, "Complete", is_complete);
}

void group_report(const GroupReport *report, InstanceGroup *edited)
{
    InstanceGroupStatus *status = &edited->status;
    const GroupView *view = report->view;
    g_auto(Finding) worst = { FINDING_NONE };
    Counts counts = { 0 };
    typed_clear(&status->instances);
    for (guint i = 0; i < view->count; i++) {
        const Decision *decision = &g_array_index(report->plan->decisions, Decision, i);
        Finding finding = finding_of_member(report, &view->members[i], decision);
        count_member(&counts, &view->members[i], decision);
        add_entry(&status->instances, view->members[i].instance, decision, &finding);
        keep_worse(&worst, finding);
    }

    for (guint i = 0; report->created && i < report->created->len; i++) {
        const Instance *instance = report->created->pdata[i];
        Finding finding = finding_of_creation(report, instance);
        counts.present++;
        counts.updated++;
        add_entry(&status->instances, instance, &(Decision){ .state = report->plan->new_state },
                  &finding);
        keep_worse(&worst, finding);
    }

    int missing = MAX(view->policy.replicas - counts.present, 0);
    counts.waiting += view->is_cordoned || report->creation_blocker.state ? missing : 0;
    add_group_findings(report, missing, &worst);
    typed_set(&status->record, report->plan->state);
    put_counts(status, report, &counts);
    put_summary(edited, report, &counts, &worst);
}
