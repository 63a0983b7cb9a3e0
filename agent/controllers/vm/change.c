/* Applies spec changes to a running VM, either live or by a restart. */
#include "agent/controllers/network/address.h"
#include "agent/controllers/vm/context.h"
#include "agent/controllers/vm/plan.h"
#include "agent/host/hypervisor.h"
#include "agent/runtime/events.h"

gboolean machine_restarts_automatically(const MachineContext *machine)
{
    return json_text_is(machine->ctx->object, "spec.disruptions.restartApprovalMode", "Automatic");
}

const json_t *machine_current_settings(const MachineContext *machine)
{
    json_t *running = json_at(machine->status, "run.settings");
    return running ? running : machine->requested;
}

/* A run started outside the agent has no settings, but the domain's metadata has their hash. */
static void adopt_settings(MachineContext *machine)
{
    g_autofree char *hash = json_digest(machine->wanted);
    if (g_strcmp0(hash, machine->cache->info.settings_digest) == 0)
        json_put(machine->status, "run.settings", json_deep_copy(machine->wanted));
}

/* A size increase that waits for capacity must not block a start after a crash or a restart. */
static void fall_back_to_last_size(MachineContext *machine)
{
    json_t *last = json_at(machine->status, "lastStop.settings");
    if (!last || !json_at(machine->status, "allocated") ||
        !json_same_at(last, machine->requested, "dedicatedCores") ||
        !json_same_at(last, machine->requested, "hugepages") ||
        machine_check_allocation(machine, machine->requested).decision != ALLOCATION_INSUFFICIENT)
        return;

    g_autoptr(json_t) smaller = json_deep_copy(machine->requested);
    json_put(smaller, "cpu", json_deep_copy(json_at(last, "cpu")));
    json_put(smaller, "memory", json_deep_copy(json_at(last, "memory")));
    if (machine_check_allocation(machine, smaller).decision != ALLOCATION_INSUFFICIENT)
        json_object_update(machine->requested, smaller);
}

void machine_find_change(MachineContext *machine)
{
    machine->requested =
        settings_of(machine->ctx->object, machine->vm_class, machine_autoscale(machine));
    machine->wanted = machine->has_allowed_size ? machine->requested : NULL;
    if (machine->wanted && !machine_is_active(machine))
        fall_back_to_last_size(machine);
    if (!machine->wanted || !json_at(machine->status, "run"))
        return;

    if (!json_at(machine->status, "run.settings"))
        adopt_settings(machine);
    machine->change =
        settings_compare(json_at(machine->status, "run.settings"), machine->wanted,
                         headroom_from_json(json_at(machine->status, "run.headroom")));
    address_compare(machine->ctx->agent, machine->ctx->object, &machine->change);
}

MachinePlan *machine_build_plan(const MachineContext *machine, const json_t *settings,
                                const json_t *devices)
{
    const Agent *agent = machine->ctx->agent;
    g_autoptr(json_t) vm = json_copy(machine->ctx->object);
    json_put(vm, "status", json_incref(machine->status));
    return machine_plan(agent, !agent->hypervisor->kvm_blocker, vm, settings, devices);
}

static void resize(MachineContext *machine)
{
    json_t *settings = machine->change.live;
    gboolean adds_disks =
        !json_same_at(settings, json_at(machine->status, "run.settings"), "blockDeviceRefs");

    MachineJob *job = machine_new_job(machine, POWER_RESIZE);
    job->settings = json_deep_copy(settings);
    job->plan = machine_build_plan(machine, settings, adds_disks ? machine->devices : NULL);
    for (guint i = 0; i < job->plan->disks->len; i++)
        g_array_index(job->plan->disks, PlanDisk, i).index =
            machine_claim_plugged_device(machine, json_array_get(machine->devices, i));
    json_put(machine->status, "run.shape", NULL);
    machine_job_start(machine->ctx->task, job);
}

void machine_apply_change(MachineContext *machine)
{
    if (machine->next == machine->wanted) {
        if (!machine_may_be_stopped(machine))
            return;
        g_autofree char *paths = settings_change_paths(&machine->change);
        g_autofree char *cause = g_strconcat("it restarts to change ", paths, NULL);
        machine_request_restart(machine, cause);
    } else if (machine->cache->info.state == DOMAIN_RUNNING) {
        resize(machine);
    }
}

gboolean machine_end_resize(MachineContext *machine, const MachineJob *job, const GError *error)
{
    json_t *run = json_at(machine->status, "run"), *old_settings = json_at(run, "settings");
    Headroom headroom = headroom_from_json(json_at(run, "headroom"));
    if (!old_settings || (job->observed && machine->cache->info.state != DOMAIN_RUNNING))
        return TRUE;

    if (!error) {
        headroom.memory_slots -=
            settings_memory_kib(old_settings) != settings_memory_kib(job->settings);
        json_put(run, "headroom", headroom_to_json(headroom));
        json_put(run, "settings", json_incref(job->settings));
        return TRUE;
    }
    /* Without headroom, the failed change becomes one that requires a restart. */
    g_auto(SettingsChange) without_headroom =
        settings_compare(old_settings, job->settings, (Headroom){ 0 });
    if (!job->observed || !without_headroom.restart)
        return FALSE;
    json_put(run, "headroom", NULL);
    events_record(machine->ctx->agent, machine->ctx->object, TRUE, "LiveChangeFailed",
                  error->message);
    return TRUE;
}
