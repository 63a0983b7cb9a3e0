#include "cli/inspect/verdict.h"

#include "api/status.h"
#include "base/clock.h"
#include "base/text.h"
#include "cli/inspect/boot.h"
#include "cli/inspect/inspect.h"

#define START_AGENT "Start the agent: systemctl start dvpnode"

enum {
    MAX_BOOT_S = 300,
};

json_t *verdict_new(const char *health, const char *state, const char *message, const char *tip)
{
    json_t *verdict = json_pack("{s:s}", "health", health);
    json_put_text(verdict, "state", state);
    json_put_text(verdict, "message", message);
    json_put_text(verdict, "tip", tip);
    return verdict;
}

static json_t *with_health(const char *health, const json_t *summary)
{
    return verdict_new(health, json_text_at(summary, "state"), json_text_at(summary, "message"),
                       json_text_at(summary, "tip"));
}

static const char *health_of(const json_t *status)
{
    const char *phase = json_text_at(status, "phase");
    const char *state = json_text_at(status, "summary.state");
    if (g_str_equal(state, "OwnerUnknown"))
        return HEALTH_BAD;
    if (text_matches(state, "^(Stopped|PoweredOff|WaitingForAddress|WaitingForTurn)$") ||
        (phase && text_matches(phase, "^(Migrating|Fenced)$")))
        return HEALTH_WAITING;
    if (json_at(status, "summary.tip") || g_str_equal(state, "Outdated") ||
        (phase && text_matches(phase, "^(Failed|Degraded|Pending)$|Lost")))
        return HEALTH_BAD;
    return !phase || text_matches(phase, "^(Ready|Running|Bound|Attached|Completed|Superseded)$")
               ? HEALTH_GOOD
               : HEALTH_WAITING;
}

/* A group that is waiting because of its configuration has a tip, but is not unhealthy. */
static const char *health_of_group(const json_t *status)
{
    const char *state = json_text_at(status, "summary.state");
    if (json_text_is(status, "phase", "Halted"))
        return HEALTH_BAD;
    return text_matches(state, "^(Scaling|Rolling|WaitingForWindow|WaitingForApproval|Draining|"
                               "Protected|InstanceHeld|UpdateIsManual|HostCordoned|(Roll)?Paused)$")
               ? HEALTH_WAITING
               : health_of(status);
}

/* Returns a verdict for a problem that the VM's status does not report, or NULL. */
static json_t *verdict_from_domain(const Snapshot *snapshot, const json_t *vm)
{
    const DomainView *domain = inspect_snapshot_domain(snapshot, vm);
    json_t *status = json_at(vm, "status");
    /* A migrating domain may be paused or absent, and its serial log may be on the other host. */
    if (json_text_is(status, "phase", "Migrating"))
        return NULL;
    gboolean is_up = json_at(status, "run.confirmed") != NULL;
    if (!snapshot->agent && domain && is_up && !g_str_equal(domain->state, "Running")) {
        g_autofree char *state = g_ascii_strdown(domain->state, -1);
        g_autofree char *message =
            g_strconcat("the domain is ", state, ", and no agent is running to handle that", NULL);
        return verdict_new(HEALTH_BAD, "AgentDown", message, START_AGENT);
    }
    g_autoptr(json_t) diagnosis = boot_diagnose(snapshot, vm);
    if (diagnosis)
        return with_health(HEALTH_BAD, diagnosis);
    if (json_text_is(status, "summary.state", "WaitingForAddress") && snapshot->agent &&
        clock_now_s() - clock_parse(json_text_at(status, "run.startedAt")) > MAX_BOOT_S)
        return with_health(HEALTH_BAD, json_at(status, "summary"));
    return NULL;
}

json_t *verdict_of(const Snapshot *snapshot, const json_t *object)
{
    json_t *status = json_at(object, "status");
    if (object_kind(object)->id == KIND_GPU_QUARANTINE)
        return verdict_new(HEALTH_BAD, "SetAside", json_text_at(object, "spec.reason"),
                           "Reboot the host or repair the card, then delete this object.");
    if (!json_text_at(status, "summary.state"))
        return verdict_new(HEALTH_GOOD, "Present", NULL, NULL);

    const json_t *vm = inspect_machine_of(snapshot, object);
    json_t *from_domain = vm ? verdict_from_domain(snapshot, vm) : NULL;
    if (from_domain)
        return from_domain;
    const char *health = object_kind(object)->id == KIND_INSTANCE_GROUP ? health_of_group(status)
                                                                        : health_of(status);
    json_t *verdict = with_health(health, json_at(status, "summary"));
    if (!snapshot->agent && !g_str_equal(health, HEALTH_GOOD) && !json_at(verdict, "tip"))
        json_put_text(verdict, "tip", START_AGENT);
    return verdict;
}

json_t *verdict_caveats(const Snapshot *snapshot)
{
    json_t *caveats = json_array();
    if (snapshot->agent_error)
        json_array_append_new(
            caveats, json_string(snapshot->objects_error
                                     ? "The agent does not answer, and its database cannot be read."
                                     : "The agent does not answer, so objects are shown as it last "
                                       "stored them."));
    if (snapshot->libvirt_error)
        json_array_append_new(caveats, json_string("libvirt does not answer, so domains are known "
                                                   "only from its files."));
    return caveats;
}
