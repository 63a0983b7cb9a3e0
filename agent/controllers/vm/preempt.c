#include "agent/controllers/vm/preempt.h"

#include "agent/controllers/vm/devices/hostdev.h"
#include "agent/controllers/vm/files.h"
#include "agent/host/gpu_claims.h"
#include "agent/host/victims.h"

static char *victim_target(const char *uid)
{
    return g_strconcat("victim/", uid, NULL);
}

void machine_link_preemption(const Vm *vm, Links *links)
{
    links_add(links, LINK_FOLLOWS, victim_target(object_uid(vm)));
    /* A VM that lacks GPUs is not queued, so it must be told when preemption would suffice. */
    if (condition_is_false(vm, "GPUsReady"))
        links_add(links, LINK_FOLLOWS, g_strdup(ALLOCATOR_TARGET));
    list_foreach (victim, &vm->status.preempting)
        links_add(links, LINK_HOLDS, victim_target(victim->uid));
}

static const Vm *find_preemptor(const Runtime *runtime, const Vm *vm)
{
    g_autofree char *target = victim_target(object_uid(vm));
    return as_vm(first_holder(runtime, target));
}

const Vm *machine_find_preemptor(const Machine *machine)
{
    const Vm *preemptor = find_preemptor(machine->ctx->runtime, machine->vm);
    if (!preemptor || !machine_has_lost_file(machine->vm))
        return preemptor;
    /* The preemptor has to choose other victims. */
    g_autofree char *key = object_key(preemptor);
    work_queue_add(machine->ctx->runtime->queue, key);
    return NULL;
}

Blocker *preemption_victim_blocker(const Vm *preemptor)
{
    return blocker_new(REASON_PREEMPTED,
                       "It keeps its disks, and starts again when there is capacity.",
                       "it makes way for %s/%s, which has a higher priority",
                       object_namespace(preemptor), object_name(preemptor));
}

static GArray *list_candidates(const Machine *machine, gboolean needs_gpus, ResourceList *lack)
{
    const HostState *host = machine->ctx->host;
    GArray *candidates = g_array_new(FALSE, FALSE, sizeof(PreemptionCandidate));
    g_autoptr(GPtrArray) machines = store_list(host->runtime->store, KIND_VM, NULL);
    for (guint i = 0; i < machines->len; i++) {
        const Vm *vm = machines->pdata[i];
        const VmStatus *status = &vm->status;
        g_autofree char *key = object_key(vm);
        g_autoptr(TextList) gpus = gpu_claims_held(status);
        PreemptionCandidate candidate = {
            .machine = machines->pdata[i],
            .priority = status->priority,
            .frees = allocator_held_by(host->allocator, key),
            .gpus = needs_gpus ? gpus->len : 0,
            .is_down = !typed_is_set(&status->run) || status->run.stop_requested_at ||
                       object_is_deleting(vm) || find_preemptor(host->runtime, vm),
        };
        if (vm == as_vm(machine->ctx->stored) || object_is_paused(vm) ||
            machine_has_lost_file(vm) || status->phase == PHASE_MIGRATING)
            continue;
        /* A VM of equal or higher priority cannot be preempted, but may be stopping for good. */
        if (candidate.priority >= machine->status->priority) {
            if (status->run.stop_requested_at && !status->run.stop_cause)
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

static gboolean gpus_suffice(const GArray *candidates, gpointer lacking_gpus)
{
    g_autoptr(GPtrArray) chosen = list_chosen(candidates);
    g_auto(GpuPlan) plan = host_device_plan_without(lacking_gpus, chosen);
    return plan.choice != NULL;
}

GPtrArray *machine_choose_victims(const Machine *machine, const AllocationResult *allocation,
                                  const Device *lacking_gpus)
{
    /* The VM keeps what its victims freed, even while it waits behind a VM of higher priority. */
    gboolean has_begun = machine->status->has_preempting;
    if (!allocation->may_preempt || machine->status->preemption_policy == PREEMPTION_POLICY_NEVER ||
        (!lacking_gpus && !has_begun &&
         !allocator_has_lower_priority_holder(machine->ctx->host->allocator,
                                              machine->status->priority)))
        return NULL;

    Shortfall shortfall = { .resources = allocation->shortfall, .data = (gpointer)lacking_gpus };
    g_autoptr(GArray) candidates =
        list_candidates(machine, lacking_gpus != NULL, &shortfall.resources);
    if (lacking_gpus) {
        if (!candidates->len)
            return NULL;
        shortfall.gpus = host_device_count_missing(lacking_gpus);
        shortfall.gpus_suffice = gpus_suffice;
    }
    if (!victims_choose(candidates, &shortfall))
        return NULL;

    g_autoptr(GPtrArray) chosen = list_chosen(candidates);
    return chosen->len || has_begun ? g_steal_pointer(&chosen) : NULL;
}

Blocker *preemption_preemptor_blocker(const GPtrArray *victims)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (guint i = 0; i < victims->len; i++)
        g_string_append_printf(names, "%s%s/%s", i ? ", " : "", object_namespace(victims->pdata[i]),
                               object_name(victims->pdata[i]));
    return blocker_new(REASON_PREEMPTING, NULL, "it waits for %s%s",
                       names->len ? "VMs of lower priority to stop: "
                                  : "the resources of a VM that is stopping",
                       names->str);
}

void machine_claim_victims(Machine *machine, const GPtrArray *victims, const Device *lacking_gpus)
{
    VmStatus *status = machine->status;
    const VmStatus *stored = &as_vm(machine->ctx->stored)->status;
    typed_clear(&status->preempting);
    typed_clear(&status->nominated_gpus);
    status->has_preempting = victims != NULL;
    if (!victims)
        return;

    for (guint i = 0; i < victims->len; i++) {
        const Vm *victim = victims->pdata[i];
        list_append(&status->preempting, &(Victim){ .namespace = object_namespace(victim),
                                                    .name = object_name(victim),
                                                    .uid = object_uid(victim) });
    }
    if (lacking_gpus) {
        g_auto(GpuPlan) plan = host_device_plan_without(lacking_gpus, victims);
        g_autoptr(GPtrArray) functions = gpu_plan_functions(&plan);
        g_autoptr(TextList) addresses = pci_addresses(functions);
        typed_set(&status->nominated_gpus, addresses);
    }

    gboolean has_changed = !typed_equal(&stored->preempting, &status->preempting) ||
                           !typed_equal(&stored->nominated_gpus, &status->nominated_gpus);
    for (guint i = 0; has_changed && i < victims->len; i++) {
        g_autofree char *key = object_key(victims->pdata[i]);
        work_queue_add(machine->ctx->runtime->queue, key);
    }
}
