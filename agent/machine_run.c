/* The record of a machine's runs. libvirt cannot say why a domain is off, so the agent keeps what
 * it meant to do, and compares. */

#include "agent/events.h"
#include "agent/hypervisor.h"
#include "agent/machine_pass.h"
#include "base/clock.h"
#include "vm/accelerator.h"

enum {
    /* A run this long was no part of a crash loop. */
    STEADY_RUN_S = 60,
};

static void record_run(MachinePass *machine, const char *started_at)
{
    json_put_text(machine->status, "run.startedAt", started_at);
    json_put_text(machine->status, "run.hostBootID", machine->pass->agent->boot_id);
    machine->memory->killed = FALSE;
    backoff_reset(&machine->memory->address_backoff);
    backoff_reset(&machine->memory->button_backoff);
}

void machine_begin_run(MachinePass *machine)
{
    Pass *pass = machine->pass;
    g_autofree char *now = clock_format(clock_now_s());
    const char *bootloader = json_text_at(pass->object, "spec.bootloader");
    record_run(machine, now);
    if (!json_text_is(machine->status, "firmware.bootloader", bootloader))
        json_put(machine->status, "firmware", json_pack("{s:s}", "bootloader", bootloader));
    if (!json_at(machine->status, "machineType"))
        json_put_text(machine->status, "machineType", pass->agent->hypervisor->machine_type);
    if (pass->agent->hypervisor->kvm_obstacle)
        events_record(pass->agent, pass->object, TRUE, "NoHardwareAcceleration", TCG_WARNING);
    machine_warn_of_gpus(machine);
}

static void confirm_run(MachinePass *machine)
{
    const DomainFacts *facts = &machine->memory->facts;
    /* Someone else has started it, at some time since it stopped. */
    if (!json_at(machine->status, "run")) {
        const char *stopped_at = json_text_at(machine->status, "lastStop.time");
        record_run(machine,
                   stopped_at ? stopped_at
                              : json_text_at(machine->pass->object, "metadata.creationTimestamp"));
    } else if (!json_at(machine->status, "run.confirmed") && facts->loader) {
        json_put_text(machine->status, "firmware.loader", facts->loader);
        if (facts->nvram_template)
            json_put_text(machine->status, "firmware.nvramTemplate", facts->nvram_template);
    }
    json_put(machine->status, "run.confirmed", json_true());
    json_put(machine->status, "lastStop.heldUnder", NULL);
}

static const char *stop_reason(const MachinePass *machine)
{
    if (json_at(machine->status, "run.stopRequestedAt"))
        return "Requested";
    if (!json_text_is(machine->status, "run.hostBootID", machine->pass->agent->boot_id))
        return "HostRebooted";
    if (machine->memory->facts.powered_off && !machine->memory->killed)
        return "PoweredOff";
    return "Crashed";
}

static void end_run(MachinePass *machine)
{
    Pass *pass = machine->pass;
    Backoff *backoff = &machine->memory->start_backoff;
    const char *reason = stop_reason(machine);
    const char *policy = json_text_at(pass->object, "spec.runPolicy");
    g_autofree char *now = clock_format(clock_now_s());
    json_put(machine->status, "lastStop",
             json_pack("{s:s, s:s, s:s}", "reason", reason, "time", now, "hostBootID",
                       pass->agent->boot_id));

    if (clock_now_s() - clock_parse(json_text_at(machine->status, "run.startedAt")) >= STEADY_RUN_S)
        backoff_reset(backoff);
    if (g_str_equal(reason, "Crashed"))
        backoff_fail(backoff, "QEMU ended, and neither the guest nor the agent had asked for it");
    else if (g_str_equal(reason, "PoweredOff") && run_policy_parse(policy) == RUN_UNLESS_STOPPED)
        json_put_text(machine->status, "lastStop.heldUnder", policy);
    else if (g_str_equal(reason, "PoweredOff"))
        backoff_fail(backoff, "the guest powered off");
}

void machine_follow_domain(MachinePass *machine)
{
    const MachineMemory *memory = machine->memory;
    if (!json_text_is(machine->pass->object, "spec.runPolicy",
                      json_text_at(machine->status, "lastStop.heldUnder")))
        json_put(machine->status, "lastStop.heldUnder", NULL);

    if (memory->known && memory->facts.state >= DOMAIN_RUNNING) {
        confirm_run(machine);
    } else if (memory->facts.state == DOMAIN_OFF && !memory->stale && !machine->pass->task->job) {
        if (json_at(machine->status, "run.confirmed"))
            end_run(machine);
        json_put(machine->status, "run", NULL);
    }
}

gboolean machine_is_stopped_by_hand(const MachinePass *machine)
{
    return json_at(machine->status, "lastStop.heldUnder") &&
           json_text_is(machine->status, "lastStop.hostBootID", machine->pass->agent->boot_id);
}
