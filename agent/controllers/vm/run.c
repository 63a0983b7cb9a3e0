/* The record of a machine's runs. libvirt cannot say why a domain is off, so the agent keeps what
 * it meant to do, and compares. */
#include "agent/controllers/vm/context.h"
#include "agent/host/hypervisor.h"
#include "agent/runtime/events.h"
#include "base/clock.h"
#include "vm/accelerator.h"

enum {
    /* A run this long was no part of a crash loop. */
    STEADY_RUN_S = 60,
};

static const struct {
    const char *name, *message;
    gboolean is_failure;
} stop_reasons[] = {
    [STOP_REQUESTED] = { "Requested", "it was asked to stop" },
    [STOP_HOST_REBOOTED] = { "HostRebooted", "the host has rebooted" },
    [STOP_POWERED_OFF] = { "PoweredOff", "the guest powered off" },
    [STOP_PANICKED] = { "Panicked", "the guest's kernel panicked", TRUE },
    [STOP_DESTROYED] = { "Destroyed", "someone destroyed the domain", TRUE },
    [STOP_CRASHED] = { "Crashed",
                       "QEMU ended, and neither the guest nor the agent had asked for it", TRUE },
};

RunPolicy machine_run_policy(const MachinePass *machine)
{
    return run_policy_parse(json_text_at(machine->pass->object, "spec.runPolicy"));
}

Hold machine_hold(const MachinePass *machine)
{
    json_t *hold = json_at(machine->status, "hold");
    if (!json_same_at(hold, json_at(machine->pass->object, "spec"), "runPolicy") ||
        !json_text_is(hold, "hostBootID", machine->pass->agent->boot_id))
        return HOLD_NONE;
    return json_text_is(hold, "state", "Stopped") ? HOLD_STOPPED : HOLD_STARTED;
}

void machine_set_hold(MachinePass *machine, Hold hold)
{
    json_put(machine->status, "hold",
             hold == HOLD_NONE
                 ? NULL
                 : json_pack("{s:s, s:O, s:s}", "state",
                             hold == HOLD_STOPPED ? "Stopped" : "Started", "runPolicy",
                             json_at(machine->pass->object, "spec.runPolicy"), "hostBootID",
                             machine->pass->agent->boot_id));
}

gboolean machine_wants_on(const MachinePass *machine)
{
    return power_wants_on(machine_run_policy(machine), machine_hold(machine));
}

gboolean machine_is_in_a_run(const MachinePass *machine)
{
    return json_at(machine->status, "run") || machine->memory->facts.state != DOMAIN_OFF;
}

gboolean machine_last_ran_before_boot(const MachinePass *machine)
{
    json_t *stop = json_at(machine->status, "lastStop");
    return stop && (json_text_is(stop, "reason", "HostRebooted") ||
                    !json_text_is(stop, "hostBootID", machine->pass->agent->boot_id));
}

gboolean machine_is_asked_to_stop(const MachinePass *machine)
{
    json_t *run = json_at(machine->status, "run");
    return run && (json_at(run, "stopRequestedAt") || json_at(run, "stopCause") ||
                   power_wants_off(machine_run_policy(machine), machine_hold(machine)));
}

gboolean machine_is_stopping(const MachinePass *machine)
{
    return machine_is_asked_to_stop(machine) ||
           (json_at(machine->status, "run") && machine->memory->facts.state == DOMAIN_PANICKED);
}

void machine_yield(MachinePass *machine, const char *cause)
{
    if (machine_is_stopping(machine))
        return;
    json_put_text(machine->status, "run.stopCause", cause);
    machine_set_hold(machine, HOLD_STARTED);
}

void machine_forget_failures(MachinePass *machine)
{
    backoff_reset(&machine->memory->start_backoff);
    machine->memory->ended_early = FALSE;
}

static void record_run(MachinePass *machine, const char *started_at)
{
    MachineMemory *memory = machine->memory;
    json_put_text(machine->status, "run.startedAt", started_at);
    json_put_text(machine->status, "run.hostBootID", machine->pass->agent->boot_id);
    memory->news = NEWS_NONE;
    memory->use = (CpuUse){ 0 };
    backoff_reset(&memory->address_backoff);
    backoff_reset(&memory->button_backoff);
    backoff_reset(&memory->resume_backoff);
}

void machine_begin_run(MachinePass *machine)
{
    Pass *pass = machine->pass;
    g_autofree char *now = clock_format(clock_now_s());
    const char *bootloader = json_text_at(pass->object, "spec.bootloader");
    record_run(machine, now);
    machine->memory->lease_before_run_s = hypervisor_lease_time_s(
        pass->agent->hypervisor, json_text_at(machine->status, "macAddress"));
    json_put(machine->status, "run.settings", json_deep_copy(machine->wanted));
    machine_forget_definition(machine);

    if (!json_text_is(machine->status, "firmware.bootloader", bootloader))
        json_put(machine->status, "firmware", json_pack("{s:s}", "bootloader", bootloader));
    if (!json_at(machine->status, "machineType"))
        json_put_text(machine->status, "machineType",
                      pass->agent->hypervisor->support->machine_type);
    if (pass->agent->hypervisor->kvm_obstacle)
        events_record(pass->agent, pass->object, TRUE, "NoHardwareAcceleration", TCG_WARNING);
    machine_warn_of_gpus(machine);
}

static void confirm_run(MachinePass *machine)
{
    const DomainFacts *facts = &machine->memory->facts;
    if (!json_at(machine->status, "run")) {
        /* Someone else has started it, at some time since it stopped. That is a start by hand. */
        const char *stopped_at = json_text_at(machine->status, "lastStop.time");
        record_run(machine,
                   stopped_at ? stopped_at
                              : json_text_at(machine->pass->object, "metadata.creationTimestamp"));
        machine_set_hold(machine, HOLD_NONE);
    } else if (!json_at(machine->status, "run.confirmed") && facts->loader) {
        json_put_text(machine->status, "firmware.loader", facts->loader);
        if (facts->nvram_template)
            json_put_text(machine->status, "firmware.nvramTemplate", facts->nvram_template);
    }
    json_put(machine->status, "run.confirmed", json_true());
    /* libvirt-guests may have carried it over a reboot. */
    json_put_text(machine->status, "run.hostBootID", machine->pass->agent->boot_id);
    if (facts->state == DOMAIN_PANICKED)
        json_put(machine->status, "run.panicked", json_true());
}

/* One early end may be chance, and is followed by a start at once. */
static void delay_next_start(MachinePass *machine, StopReason reason)
{
    MachineMemory *memory = machine->memory;
    const char *log = json_text_at(machine->status, "lastStop.log");
    g_autofree char *lines = log ? g_strdelimit(g_strdup(log), "\n", '|') : NULL;
    g_autofree char *cause = g_strconcat(stop_reasons[reason].message,
                                         lines ? "; QEMU's log ends: " : NULL, lines, NULL);
    if (memory->ended_early)
        backoff_fail(&memory->start_backoff, cause);
    memory->ended_early = TRUE;
}

static void end_run(MachinePass *machine)
{
    Pass *pass = machine->pass;
    json_t *run = json_at(machine->status, "run");
    StopReason reason = power_stop_reason(&(StopEvidence){
        .requested = json_at(run, "stopRequestedAt") || json_at(run, "stopCause"),
        .panicked = json_at(run, "panicked") != NULL,
        .other_boot = !json_text_is(run, "hostBootID", pass->agent->boot_id),
        .end = machine->memory->facts.end,
        .news = machine->memory->news,
    });
    const char *cause = json_text_at(run, "stopCause"), *log = machine->memory->facts.log_tail;
    g_autofree char *now = clock_format(clock_now_s());
    json_put(machine->status, "lastStop",
             json_pack("{s:s, s:s, s:s, s:s}", "reason", stop_reasons[reason].name, "message",
                       cause ? cause : stop_reasons[reason].message, "time", now, "hostBootID",
                       pass->agent->boot_id));
    json_put(machine->status, "lastStop.settings", json_incref(json_at(run, "settings")));
    if (stop_reasons[reason].is_failure) {
        json_put_text(machine->status, "lastStop.log", log);
        events_record(pass->agent, pass->object, TRUE, stop_reasons[reason].name,
                      stop_reasons[reason].message);
    }
    machine_set_hold(machine,
                     power_hold_after(machine_run_policy(machine), machine_hold(machine), reason));

    if (reason == STOP_REQUESTED ||
        clock_now_s() - clock_parse(json_text_at(run, "startedAt")) >= STEADY_RUN_S)
        machine_forget_failures(machine);
    if (reason >= STOP_POWERED_OFF && machine_wants_on(machine))
        delay_next_start(machine, reason);
}

void machine_follow_domain(MachinePass *machine)
{
    MachineMemory *memory = machine->memory;
    machine_set_hold(machine, machine_hold(machine));

    if (memory->news & NEWS_WATCHDOG)
        events_record(machine->pass->agent, machine->pass->object, TRUE, "WatchdogReset",
                      "the guest hung, and its watchdog has reset it");
    memory->news &= ~NEWS_WATCHDOG;

    if (memory->known && memory->facts.state >= DOMAIN_RUNNING) {
        confirm_run(machine);
    } else if (memory->facts.state == DOMAIN_OFF && !memory->stale && !machine->pass->task->job) {
        if (json_at(machine->status, "run.confirmed"))
            end_run(machine);
        json_put(machine->status, "run", NULL);
    }
}
