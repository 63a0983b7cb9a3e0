#include "tests/unit/group/simulation.h"

void world_fail(const World *world, const char *what)
{
    g_error("%s; to see how it came about, set DVPNODE_GROUP_SEED=%u", what, world->seed);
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

static void add_group(GString *line, const World *world)
{
    static const char *const modes[] = { "InPlace", "Recreate", "Manual" };
    const GroupPolicy *policy = &world->policy;
    g_string_append_printf(line, "%" G_GINT64_FORMAT ": %s %d -%d +%d spec=%d room=%d",
                           world->now_s, modes[policy->mode], policy->replicas,
                           policy->max_unavailable, policy->max_expansion, world->class.spec,
                           world->room);
    NUMBER(policy, min_ready_s);
    NUMBER(policy, ready_timeout_s);
    NUMBER(policy, drain_timeout_s);
    add_number(line, "unready_s", policy->repairs ? policy->unready_s : 0);
    FLAG(policy, is_paused);
    FLAG(policy, needs_approval);
    FLAG(policy, halts_undrained);
    FLAG(world, is_cordoned);
    FLAG(world, has_blocker);
    FLAG(world, loses_commit);
    add_flag(line, "closed", !world_window(world).is_open);
    add_flag(line, "blind", world_is_blind(world));
}

static void add_instance(GString *line, const World *world, const Instance *it)
{
    static const char *const healths[] = { "ready", "unready", "changing", "lacking", "stopped" };
    static const char *const lags[] = { "", " light", " to-stop", " heavy" };
    static const char *const removals[] = { " first", "", " never" };
    g_string_append_printf(line, "\n  %" G_GINT64_FORMAT " spec=%d %s%s%s", it->is.index,
                           it->revision.spec, healths[it->is.health], lags[world_lag(world, it)],
                           removals[it->is.removal]);
    NUMBER(&it->is, ready_since_s);
    add_flag(line, "never-ran", !it->is.has_run);
    FLAG(&it->is, is_updating);
    FLAG(&it->is, is_paused);
    FLAG(&it->is, is_migrating);
    FLAG(&it->is, is_deleting);
    FLAG(&it->is, is_approved);
    FLAG(&it->is, is_drained);
    FLAG(it, has_blocker);
}

static void add_verdict(GString *line, const Decision *decision)
{
    static const char *const steps[STEP_COUNT] = {
        "", "REFRESH", "STOP", "UPDATE", "RESTART", "REPLACE", "REMOVE",
    };
    static const char *const waits[WAIT_COUNT] = {
        "",         "turn",          "budget",    "window", "approval", "drain",  "drain-timed-out",
        "obstacle", "held",          "protected", "paused", "halted",   "manual", "interval",
        "held-off", "repair-failed",
    };
    g_string_append_printf(line, " -> %s %s", steps[decision->step], waits[decision->wait]);
    FLAG(decision, is_repair);
    FLAG(decision, has_failed_verification);
    FLAG(decision, spends_approval);
    NUMBER(&decision->state, verifying_since_s);
    NUMBER(&decision->state, unready_since_s);
    NUMBER(&decision->state, drain_since_s);
    FLAG(&decision->state, is_new);
    FLAG(&decision->state, was_restarted);
}

void world_trace(const World *world, const GroupPlan *plan)
{
    if (!world->is_traced)
        return;
    g_autoptr(GString) line = g_string_new(NULL);
    add_group(line, world);
    g_string_append(line, " ->");
    NUMBER(plan, creations);
    NUMBER(plan, requeue_s);
    FLAG(plan, is_halted);
    FLAG(plan, lacks_spare);
    NUMBER(&plan->state, expansion);
    FLAG(&plan->state, is_rolling);
    for (int i = 0; i < world->count; i++) {
        add_instance(line, world, &world->instances[i]);
        add_verdict(line, verdict_at(plan, i));
    }
    g_printerr("%s\n", line->str);
}
