#include "group/report.h"

#include "api/object.h"
#include "api/status.h"
#include "base/clock.h"
#include "group/finding.h"
#include "group/member.h"
#include "group/rollout_state.h"
#include "model/membership.h"

enum {
    MOST_LISTED = 100,
};

typedef struct {
    int present, ready, updated, waiting, stopped, leaving;
} Counts;

/* Takes over `concern`. */
static void keep_worse(Concern *worst, Concern concern)
{
    if (concern.urgency < worst->urgency) {
        concern_clear(worst);
        *worst = concern;
    } else {
        concern_clear(&concern);
    }
}

static Concern from_hindrance(Urgency urgency, const GroupHindrance *hindrance)
{
    return (Concern){ hindrance->state ? urgency : URGENCY_NONE, hindrance->phase, hindrance->state,
                      .message = g_strdup(hindrance->message), .tip = g_strdup(hindrance->tip) };
}

static void count_member(Counts *counts, const Member *member, const Verdict *verdict)
{
    GroupStep taken = verdict->wait ? STEP_NONE : verdict->step;
    if (member->is_deleting || taken == STEP_REMOVE || taken == STEP_REPLACE) {
        counts->leaving++;
        return;
    }
    json_t *current = condition_find(json_at(member->data, "status"), "UpToDate");
    gboolean is_updated_in_place = verdict->record.trial_since_s && !verdict->record.is_new;
    gboolean is_catching_up =
        member->is_updating && (is_updated_in_place || json_text_is(current, "status", "False"));
    counts->present++;
    counts->ready += member->health == HEALTH_READY;
    counts->updated +=
        member->lag == LAG_NONE && !is_catching_up && !member_lacks_user_data(member->data);
    counts->waiting += member->health == HEALTH_LACKING;
    counts->stopped += member->health == HEALTH_STOPPED;
}

static void add_entry(json_t *entries, const json_t *instance, const Verdict *verdict,
                      const Concern *concern)
{
    json_t *record = member_record_write(&verdict->record);
    if (!record && (concern->urgency == URGENCY_NONE || json_array_size(entries) >= MOST_LISTED))
        return;
    g_autofree char *until = verdict->until_s ? clock_format(verdict->until_s) : NULL;
    json_array_append_new(entries,
                          json_pack("{s:s, s:s, s:s*, s:s*, s:s*, s:s*, s:o*}", "name",
                                    object_name(instance), "uid", object_uid(instance), "step",
                                    concern_step_name(verdict->step), "state",
                                    concern->own_state ? concern->own_state : concern->state,
                                    "message", concern->message, "until", until, "record", record));
}

static Concern tell_creation(const GroupReport *report, const json_t *instance)
{
    const char *phase = report->plan->record.is_rolling ? "Rolling" : "Scaling";
    return (Concern){ URGENCY_PROGRESS, phase, phase, "Accepted",
                      g_strdup_printf("%s is being made", object_name(instance)) };
}

static Concern tell_lack_of_spare(const GroupReport *report)
{
    return (Concern){
        URGENCY_HALT,
        "Halted",
        "NoRoomToExpand",
        .message = g_strdup_printf("the roll has to make a new instance before an old one goes, "
                                   "and there is no room for it: %s",
                                   report->lack ? report->lack : "others wait for that"),
        .tip = g_strdup("Make room, or set spec.rollout.maxUnavailable to 1, so that an old "
                        "instance goes first."),
    };
}

static void add_concerns_of_group(const GroupReport *report, int missing, Concern *worst)
{
    const GroupPlan *plan = report->plan;
    keep_worse(worst, from_hindrance(URGENCY_STANDSTILL, &report->standstill));
    if (missing || plan->lacks_spare)
        keep_worse(worst, from_hindrance(URGENCY_CLASS, &report->unusable));
    if (missing || plan->lacks_spare || plan->creations)
        keep_worse(worst, from_hindrance(URGENCY_UNMADE, &report->unmade));
    if (plan->lacks_spare && !report->unmade.state)
        keep_worse(worst, tell_lack_of_spare(report));
    if (plan->unremovable)
        keep_worse(worst, (Concern){ URGENCY_HELD, "Waiting", "Protected",
                                     .message = g_strdup_printf(
                                         "it has %d too many, and those that are left are "
                                         "protected or paused, or have lost a file",
                                         plan->unremovable),
                                     .tip = g_strdup("Remove " REMOVAL_ANNOTATION
                                                     " or " PAUSED_ANNOTATION " from one.") });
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
                        const Concern *worst)
{
    int wanted = report->view->policy.replicas;
    gboolean is_complete = worst->urgency >= URGENCY_REMARK;
    if (!is_complete)
        status_report(status, worst->phase, worst->state, worst->tip, "%s", worst->message);
    else if (counts->stopped)
        status_report(status, "Ready", "Ready", NULL, "%d of %d ready, and %d stopped",
                      counts->ready, wanted, counts->stopped);
    else
        status_report(status, "Ready", "Ready", NULL, "%d of %d ready", counts->ready, wanted);

    gboolean shrinks = counts->leaving && !report->plan->record.is_rolling;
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
    g_auto(Concern) worst = { URGENCY_NONE };
    g_autoptr(json_t) entries = json_array();
    Counts counts = { 0 };
    for (guint i = 0; i < view->count; i++) {
        const Verdict *verdict = &g_array_index(report->plan->verdicts, Verdict, i);
        Concern concern = concern_of_member(report, &view->members[i], verdict);
        count_member(&counts, &view->members[i], verdict);
        add_entry(entries, view->members[i].data, verdict, &concern);
        keep_worse(&worst, concern);
    }

    size_t i;
    json_t *instance;
    json_array_foreach (report->created, i, instance) {
        Concern concern = tell_creation(report, instance);
        counts.present++;
        counts.updated++;
        add_entry(entries, instance, &(Verdict){ .record = report->plan->new_record }, &concern);
        keep_worse(&worst, concern);
    }

    int missing = MAX(view->policy.replicas - counts.present, 0);
    counts.waiting += view->is_cordoned || report->unmade.state ? missing : 0;
    add_concerns_of_group(report, missing, &worst);
    json_put(status, "record", group_record_write(&report->plan->record));
    json_put(status, "instances", json_array_size(entries) ? json_incref(entries) : NULL);
    put_counts(status, report, &counts);
    put_summary(status, report, &counts, &worst);
}
