#include "group/report.h"

#include "api/object.h"
#include "api/status.h"
#include "base/clock.h"
#include "group/finding.h"
#include "group/member.h"
#include "group/rollout_state.h"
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
    return (Finding){ blocker->state ? rank : FINDING_NONE, blocker->phase, blocker->state,
                      .message = g_strdup(blocker->message), .tip = g_strdup(blocker->tip) };
}

static void count_member(Counts *counts, const Member *member, const Decision *decision)
{
    GroupStep taken = decision->wait ? STEP_NONE : decision->step;
    if (member->is_deleting || taken == STEP_REMOVE || taken == STEP_REPLACE) {
        counts->leaving++;
        return;
    }
    json_t *current = condition_find(json_at(member->data, "status"), "UpToDate");
    gboolean is_updated_in_place = decision->state.verifying_since_s && !decision->state.is_new;
    gboolean is_update_pending =
        member->is_updating && (is_updated_in_place || json_text_is(current, "status", "False"));
    counts->present++;
    counts->ready += member->health == HEALTH_READY;
    counts->updated += member->drift == DRIFT_NONE && !is_update_pending &&
                       !member_has_new_user_data(member->data);
    counts->waiting += member->health == HEALTH_BLOCKED;
    counts->stopped += member->health == HEALTH_STOPPED;
}

static void add_entry(json_t *entries, const json_t *instance, const Decision *decision,
                      const Finding *finding)
{
    json_t *stored_state = member_state_write(&decision->state);
    if (!stored_state && (finding->rank == FINDING_NONE || json_array_size(entries) >= MAX_LISTED))
        return;
    g_autofree char *until = decision->until_s ? clock_format(decision->until_s) : NULL;
    json_array_append_new(
        entries,
        json_pack("{s:s, s:s, s:s*, s:s*, s:s*, s:s*, s:o*}", "name", object_name(instance), "uid",
                  object_uid(instance), "step", finding_step_name(decision->step), "state",
                  finding->member_state ? finding->member_state : finding->state, "message",
                  finding->message, "until", until, "record", stored_state));
}

static Finding finding_of_creation(const GroupReport *report, const json_t *instance)
{
    const char *phase = report->plan->state.is_rolling ? "Rolling" : "Scaling";
    return (Finding){ FINDING_PROGRESS, phase, phase, "Accepted",
                      g_strdup_printf("%s is being created", object_name(instance)) };
}

static Finding finding_of_shortage(const GroupReport *report)
{
    return (Finding){
        FINDING_HALT,
        "Halted",
        "NoRoomToExpand",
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
            (Finding){ FINDING_HELD, "Waiting", "Protected",
                       .message = g_strdup_printf("it has %d too many instances, and the rest are "
                                                  "protected or paused, or have lost a file",
                                                  plan->unremovable),
                       .tip = g_strdup("Remove " REMOVAL_ANNOTATION " or " PAUSED_ANNOTATION
                                       " from one of them.") });
}

static void put_counts(json_t *status, const GroupReport *report, const Counts *counts)
{
    json_put(status, "wantedReplicas", json_integer(report->view->policy.replicas));
    json_put(status, "replicas", json_integer(counts->present));
    json_put(status, "readyReplicas", json_integer(counts->ready));
    json_put(status, "updatedReplicas", json_integer(counts->updated));
    json_put(status, "waitingReplicas", json_integer(counts->waiting));
    json_put(status, "selector", json_sprintf(GROUP_LABEL "=%s", object_name(report->group)));
}

static void put_summary(json_t *status, const GroupReport *report, const Counts *counts,
                        const Finding *worst)
{
    int wanted = report->view->policy.replicas;
    gboolean is_complete = worst->rank >= FINDING_INFO;
    if (!is_complete)
        status_report(status, worst->phase, worst->state, worst->tip, "%s", worst->message);
    else if (counts->stopped)
        status_report(status, "Ready", "Ready", NULL, "%d of %d ready, and %d stopped",
                      counts->ready, wanted, counts->stopped);
    else
        status_report(status, "Ready", "Ready", NULL, "%d of %d ready", counts->ready, wanted);

    gboolean shrinks = counts->leaving && !report->plan->state.is_rolling;
    gboolean is_ready = counts->ready >= wanted && !shrinks;
    gboolean is_current = counts->updated == counts->present;
    g_autofree char *ready = g_strdup_printf("%d of %d ready", counts->ready, wanted);
    g_autofree char *current =
        g_strdup_printf("%d of %d up to date", counts->updated, counts->present);
    condition_set(status, "Ready", is_ready,
                  is_ready  ? "Ready"
                  : shrinks ? "Shrinking"
                            : "TooFewReady",
                  ready);
    condition_set(status, "UpToDate", is_current, is_current ? "UpToDate" : "Outdated", current);
    condition_set_from_summary(status, "Complete", is_complete);
}

void group_report(const GroupReport *report, json_t *status)
{
    const GroupView *view = report->view;
    g_auto(Finding) worst = { FINDING_NONE };
    g_autoptr(json_t) entries = json_array();
    Counts counts = { 0 };
    for (guint i = 0; i < view->count; i++) {
        const Decision *decision = &g_array_index(report->plan->decisions, Decision, i);
        Finding finding = finding_of_member(report, &view->members[i], decision);
        count_member(&counts, &view->members[i], decision);
        add_entry(entries, view->members[i].data, decision, &finding);
        keep_worse(&worst, finding);
    }

    size_t i;
    json_t *instance;
    json_array_foreach (report->created, i, instance) {
        Finding finding = finding_of_creation(report, instance);
        counts.present++;
        counts.updated++;
        add_entry(entries, instance, &(Decision){ .state = report->plan->new_state }, &finding);
        keep_worse(&worst, finding);
    }

    int missing = MAX(view->policy.replicas - counts.present, 0);
    counts.waiting += view->is_cordoned || report->creation_blocker.state ? missing : 0;
    add_group_findings(report, missing, &worst);
    json_put(status, "record", rollout_state_write(&report->plan->state));
    json_put(status, "instances", json_array_size(entries) ? json_incref(entries) : NULL);
    put_counts(status, report, &counts);
    put_summary(status, report, &counts, &worst);
}
