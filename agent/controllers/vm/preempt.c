/* Preemption. A waiting VM lists its victims in its own status, and each victim stops itself. */
#include "agent/controllers/vm/context.h"
#include "agent/host/gpu_claims.h"
#include "agent/host/gpu_pool.h"
#include "agent/host/victims.h"

static char *victim_target(const char *uid)
{
    return g_strconcat("victim/", uid, NULL);
}

void machine_link_preemption(const json_t *vm, Links *links)
{
    size_t i;
    json_t *victim;
    links_add(links, LINK_FOLLOWS, victim_target(object_uid(vm)));
    /* A VM that lacks GPUs is not queued, so it must be told when preemption would suffice. */
    if (json_text_is(condition_find(json_at(vm, "status"), "GPUsReady"), "status", "False"))
        links_add(links, LINK_FOLLOWS, g_strdup(ALLOCATOR_TARGET));
    json_array_foreach (json_at(vm, "status.preempting"), i, victim)
        links_add(links, LINK_HOLDS, victim_target(json_text_at(victim, "uid")));
}

static json_t *find_preemptor(const Agent *agent, const json_t *vm)
{
    g_autofree char *target = victim_target(object_uid(vm));
    return first_holder(agent, target);
}

static gboolean holds_any(const json_t *status, const json_t *addresses)
{
    g_autoptr(json_t) held = gpu_claims_held(status);
    size_t i;
    json_t *address;
    json_array_foreach (addresses, i, address)
        if (json_array_has_text(held, json_string_value(address)))
            return TRUE;
    return FALSE;
}

void machine_find_preemptor(MachineContext *machine)
{
    json_t *other = find_preemptor(machine->ctx->agent, machine->ctx->object);
    if (!other)
        return;
    if (machine_has_lost_file(machine->status)) {
        /* The preemptor has to choose other victims. */
        g_autofree char *key = object_key(other);
        work_queue_add(machine->ctx->agent->queue, key);
        return;
    }

    machine->yields_gpus = holds_any(machine->status, json_at(other, "status.nominatedGPUs"));
    status_report(machine->status, "Pending", "Preempted",
                  "It keeps its disks, and starts again when there is capacity.",
                  "it makes way for %s/%s, which has a higher priority", object_namespace(other),
                  object_name(other));
    machine_set_eviction(machine);
}

static GArray *list_candidates(const MachineContext *machine, ResourceList *lack)
{
    const Agent *agent = machine->ctx->agent;
    GArray *candidates = g_array_new(FALSE, FALSE, sizeof(PreemptionCandidate));
    g_autoptr(GPtrArray) machines = store_list(agent->store, KIND_VM, NULL);
    for (guint i = 0; i < machines->len; i++) {
        json_t *vm = machines->pdata[i], *status = json_at(vm, "status");
        g_autofree char *key = object_key(vm);
        g_autoptr(json_t) gpus = gpu_claims_held(status);
        PreemptionCandidate candidate = {
            .machine = vm,
            .priority = json_integer_at(status, "priority"),
            .frees = allocator_held_by(agent->allocator, key),
            .gpus = machine->lacks_only_gpus ? (unsigned)json_array_size(gpus) : 0,
            .is_down = !json_at(status, "run") || json_at(status, "run.stopRequestedAt") ||
                       object_is_deleting(vm) || find_preemptor(agent, vm),
        };
        if (vm == machine->ctx->object || object_is_paused(vm) || machine_has_lost_file(status) ||
            json_text_is(vm, "status.phase", "Migrating"))
            continue;
        /* A VM of equal or higher priority cannot be preempted, but may be stopping for good. */
        if (candidate.priority >= json_integer_at(machine->status, "priority")) {
            if (json_at(status, "run.stopRequestedAt") && !json_at(status, "run.stopCause"))
                *lack = resources_shortfall(*lack, candidate.frees);
        } else if (candidate.gpus || !resources_are_zero(candidate.frees)) {
            g_array_append_val(candidates, candidate);
        }
    }
    return candidates;
}

static GPtrArray *list_chosen(const GArray *candidates)
{
    GPtrArray *chosen = g_ptr_array_new();
    for (guint i = 0; i < candidates->len; i++)
        if (g_array_index(candidates, PreemptionCandidate, i).chosen)
            g_ptr_array_add(chosen, g_array_index(candidates, PreemptionCandidate, i).machine);
    return chosen;
}

static gboolean gpus_suffice(const GArray *candidates, gpointer machine)
{
    g_autoptr(GPtrArray) chosen = list_chosen(candidates);
    g_auto(GpuPlan) plan = machine_plan_gpus(machine, chosen);
    return plan.choice != NULL;
}

static void report_victims(MachineContext *machine)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (guint i = 0; i < machine->victims->len; i++)
        g_string_append_printf(names, "%s%s/%s", i ? ", " : "",
                               object_namespace(machine->victims->pdata[i]),
                               object_name(machine->victims->pdata[i]));
    status_report(machine->status, "Pending", "Preempting", NULL, "it waits for %s%s",
                  names->len ? "VMs of lower priority to stop: "
                             : "the resources of a VM that is stopping",
                  names->str);
    g_clear_pointer(&machine->blocker, json_release);
    machine_set_blocker(machine, NULL);
}

gboolean machine_find_victims(MachineContext *machine)
{
    /* The VM keeps what its victims freed, even while it waits behind a VM of higher priority. */
    gboolean has_begun = json_at(machine->status, "preempting") != NULL;
    if (!machine->allocation.may_preempt ||
        json_text_is(machine->status, "preemptionPolicy", "Never") ||
        (!machine->lacks_only_gpus && !has_begun &&
         !allocator_has_lower_priority_holder(machine->ctx->agent->allocator,
                                              json_integer_at(machine->status, "priority"))))
        return FALSE;

    Shortfall shortfall = { .resources = machine->allocation.shortfall, .data = machine };
    g_autoptr(GArray) candidates = list_candidates(machine, &shortfall.resources);
    if (machine->lacks_only_gpus) {
        if (!candidates->len)
            return FALSE;
        shortfall.gpus = machine_count_missing_gpus(machine);
        shortfall.gpus_suffice = gpus_suffice;
    }
    if (!victims_choose(candidates, &shortfall))
        return FALSE;

    g_autoptr(GPtrArray) chosen = list_chosen(candidates);
    if (!chosen->len && !has_begun)
        return FALSE;
    machine->victims = g_steal_pointer(&chosen);
    report_victims(machine);
    return TRUE;
}

void machine_claim_victims(MachineContext *machine)
{
    json_t *status = machine->status, *stored = json_at(machine->ctx->object, "status");
    json_put(status, "preempting", NULL);
    json_put(status, "nominatedGPUs", NULL);
    if (!machine->victims)
        return;

    json_t *entries = json_ensure_array(status, "preempting");
    for (guint i = 0; i < machine->victims->len; i++) {
        json_t *victim = machine->victims->pdata[i];
        json_array_append_new(entries,
                              json_pack("{s:s, s:s, s:s}", "namespace", object_namespace(victim),
                                        "name", object_name(victim), "uid", object_uid(victim)));
    }
    if (machine->lacks_only_gpus) {
        g_auto(GpuPlan) plan = machine_plan_gpus(machine, machine->victims);
        g_autoptr(GPtrArray) functions = gpu_plan_functions(&plan);
        json_put(status, "nominatedGPUs", pci_addresses(functions));
    }

    gboolean has_changed = !json_same_at(stored, status, "preempting") ||
                           !json_same_at(stored, status, "nominatedGPUs");
    for (guint i = 0; has_changed && i < machine->victims->len; i++) {
        g_autofree char *key = object_key(machine->victims->pdata[i]);
        work_queue_add(machine->ctx->agent->queue, key);
    }
}
