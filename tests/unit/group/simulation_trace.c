/* Prints each plan of a simulation, for debugging one seed. */
#include "tests/unit/group/simulation.h"

void sim_fail(const Simulation *sim, const char *what)
{
    g_error("%s; to trace the simulation, set DVPNODE_GROUP_SEED=%u", what, sim->seed);
}

static void add_flag(GString *line, const char *name, gboolean is_set)
{
    if (is_set)
        g_string_append_printf(line, " %s", name);
}

static void add_number(GString *line, const char *name, gint64 value)
{
    if (value)
        g_string_append_printf(line, " %s=%" G_GINT64_FORMAT, name, value);
}

#define FLAG(owner, field) add_flag(line, #field, (owner)->field)
#define NUMBER(owner, field) add_number(line, #field, (owner)->field)

static void add_group(GString *line, const Simulation *sim)
{
    const GroupPolicy *policy = &sim->policy;
    g_string_append_printf(line, "%" G_GINT64_FORMAT ": %s %d -%d +%d spec=%d capacity=%d",
                           sim->now_s, update_policy_name(policy->mode), policy->replicas,
                           policy->max_unavailable, policy->max_expansion, sim->class.spec,
                           sim->capacity);
    NUMBER(policy, min_ready_s);
    NUMBER(policy, ready_timeout_s);
    NUMBER(policy, drain_timeout_s);
    add_number(line, "unready_s", policy->repair_enabled ? policy->unready_s : 0);
    FLAG(policy, is_paused);
    FLAG(policy, needs_approval);
    FLAG(policy, halts_on_drain_timeout);
    FLAG(sim, is_cordoned);
    FLAG(sim, has_blocker);
    FLAG(sim, loses_commit);
    add_flag(line, "closed", !sim_window(sim).is_open);
    add_flag(line, "stale", sim_health_is_stale(sim));
}

static void add_instance(GString *line, const Simulation *sim, const SimInstance *inst)
{
    static const char *const healths[] = { "ready", "unready", "changing", "blocked", "stopped" };
    static const char *const drifts[] = { "", " policy", " to-stop", " outdated" };
    static const char *const removals[] = { " first", "", " never" };
    g_string_append_printf(line, "\n  %" G_GINT64_FORMAT " spec=%d %s%s%s", inst->member.index,
                           inst->revision.spec, healths[inst->member.health],
                           drifts[sim_drift(sim, inst)], removals[inst->member.removal]);
    NUMBER(&inst->member, ready_since_s);
    add_flag(line, "never-ran", !inst->member.has_run);
    FLAG(&inst->member, is_updating);
    FLAG(&inst->member, is_paused);
    FLAG(&inst->member, is_migrating);
    FLAG(&inst->member, is_deleting);
    FLAG(&inst->member, is_approved);
    FLAG(&inst->member, is_drained);
    FLAG(inst, has_blocker);
}

static void add_decision(GString *line, const Decision *decision)
{
    static const char *const steps[STEP_COUNT] = {
        "", "UPDATE_POLICY", "STOP", "UPDATE", "RESTART", "REPLACE", "REMOVE",
    };
    static const char *const waits[WAIT_COUNT] = {
        "",         "turn",          "budget",    "window", "approval", "drain",  "drain-timed-out",
        "blocker",  "held",          "protected", "paused", "halted",   "manual", "interval",
        "held-off", "repair-failed",
    };
    g_string_append_printf(line, " -> %s %s", steps[decision->step], waits[decision->wait]);
    FLAG(decision, is_repair);
    FLAG(decision, has_failed_verification);
    FLAG(decision, consumes_approval);
    NUMBER(decision->state, on_trial_since);
    NUMBER(decision->state, unready_since);
    NUMBER(decision->state, drain_requested_at);
    FLAG(decision->state, new);
    FLAG(decision->state, restarted);
}

void sim_trace(const Simulation *sim, const GroupPlan *plan)
{
    if (!sim->is_traced)
        return;
    g_autoptr(GString) line = g_string_new(NULL);
    add_group(line, sim);
    g_string_append(line, " ->");
    NUMBER(plan, creations);
    NUMBER(plan, requeue_s);
    FLAG(plan, is_halted);
    FLAG(plan, lacks_capacity);
    NUMBER(plan->state, expansion);
    FLAG(plan->state, rolling);
    for (int i = 0; i < sim->count; i++) {
        add_instance(line, sim, &sim->instances[i]);
        add_decision(line, decision_at(plan, i));
    }
    g_printerr("%s\n", line->str);
}
