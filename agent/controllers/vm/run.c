/* Records a VM's runs. libvirt cannot tell why a domain is off, so the agent stores its own intent
 * and compares that with the domain's state. */
#include "agent/controllers/vm/context.h"
#include "agent/host/hypervisor.h"
#include "agent/runtime/events.h"
#include "base/clock.h"
#include "vm/accelerator.h"

enum {
    /* A run that lasts this long is not part of a crash loop. */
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

RunPolicy machine_run_policy(const MachineContext *machine)
{
    return run_policy_parse(json_text_at(machine->ctx->object, "spec.runPolicy"));
}

PowerOverride machine_power_override(const MachineContext *machine)
{
    json_t *override = json_at(machine->status, "hold");
    if (!json_same_at(override, json_at(machine->ctx->object, "spec"), "runPolicy") ||
        !json_text_is(override, "hostBootID", machine->ctx->agent->boot_id))
        return OVERRIDE_NONE;
    return json_text_is(override, "state", "Stopped") ? OVERRIDE_STOPPED : OVERRIDE_STARTED;
}

void machine_set_power_override(MachineContext *machine, PowerOverride override)
{
    json_put(machine->status, "hold",
             override == OVERRIDE_NONE
                 ? NULL
                 : json_pack("{s:s, s:O, s:s}", "state",
                             override == OVERRIDE_STOPPED ? "Stopped" : "Started", "runPolicy",
                             json_at(machine->ctx->object, "spec.runPolicy"), "hostBootID",
                             machine->ctx->agent->boot_id));
}

gboolean machine_wants_on(const MachineContext *machine)
{
    return power_wants_on(machine_run_policy(machine), machine_power_override(machine));
}

gboolean machine_is_active(const MachineContext *machine)
{
    return json_at(machine->status, "run") || machine->cache->info.state != DOMAIN_OFF;
}

gboolean machine_last_ran_before_boot(const MachineContext *machine)
{
    json_t *stop = json_at(machine->status, "lastStop");
    return stop && (json_text_is(stop, "reason", "HostRebooted") ||
                    !json_text_is(stop, "hostBootID", machine->ctx->agent->boot_id));
}

gboolean machine_is_asked_to_stop(const MachineContext *machine)
{
    json_t *run = json_at(machine->status, "run");
    return run && (json_at(run, "stopRequestedAt") || json_at(run, "stopCause") ||
                   power_wants_off(machine_run_policy(machine), machine_power_override(machine)));
}

gboolean machine_is_stopping(const MachineContext *machine)
{
    return machine_is_asked_to_stop(machine) ||
           (json_at(machine->status, "run") && machine->cache->info.state == DOMAIN_PANICKED);
}

void machine_request_restart(MachineContext *machine, const char *cause)
{
    if (machine_is_stopping(machine))
        return;
    json_put_text(machine->status, "run.stopCause", cause);
    machine_set_power_override(machine, OVERRIDE_STARTED);
}

void machine_reset_failures(MachineContext *machine)
{
    backoff_reset(&machine->cache->start_backoff);
    machine->cache->ended_early = FALSE;
}

static void record_run(MachineContext *machine, const char *started_at)
{
    MachineCache *cache = machine->cache;
    json_put_text(machine->status, "run.startedAt", started_at);
    json_put_text(machine->status, "run.hostBootID", machine->ctx->agent->boot_id);
    cache->events = DOMAIN_EVENT_NONE;
    cache->cpu_usage = (CpuUsage){ 0 };
    backoff_reset(&cache->address_backoff);
    backoff_reset(&cache->button_backoff);
    backoff_reset(&cache->resume_backoff);
}

void machine_begin_run(MachineContext *machine)
{
    ReconcileContext *ctx = machine->ctx;
    g_autofree char *now = clock_format(clock_now_s());
    const char *bootloader = json_text_at(ctx->object, "spec.bootloader");
    record_run(machine, now);
    machine->cache->lease_before_run_s = hypervisor_lease_time_s(
        ctx->agent->hypervisor, json_text_at(machine->status, "macAddress"));
    json_put(machine->status, "run.settings", json_deep_copy(machine->wanted));
    machine_forget_definition(machine);

    if (!json_text_is(machine->status, "firmware.bootloader", bootloader))
        json_put(machine->status, "firmware", json_pack("{s:s}", "bootloader", bootloader));
    if (!json_at(machine->status, "machineType"))
        json_put_text(machine->status, "machineType",
                      ctx->agent->hypervisor->support->machine_type);
    if (ctx->agent->hypervisor->kvm_blocker)
        events_record(ctx->agent, ctx->object, TRUE, "NoHardwareAcceleration", TCG_WARNING);
    machine_record_gpu_warnings(machine);
}

static void confirm_run(MachineContext *machine)
{
    const DomainInfo *info = &machine->cache->info;
    if (!json_at(machine->status, "run")) {
        /* The domain was started outside the agent since its last stop. This is a manual start. */
        const char *stopped_at = json_text_at(machine->status, "lastStop.time");
        record_run(machine, stopped_at
                                ? stopped_at
                                : json_text_at(machine->ctx->object, "metadata.creationTimestamp"));
        machine_set_power_override(machine, OVERRIDE_NONE);
    } else if (!json_at(machine->status, "run.confirmed") && info->loader) {
        json_put_text(machine->status, "firmware.loader", info->loader);
        if (info->nvram_template)
            json_put_text(machine->status, "firmware.nvramTemplate", info->nvram_template);
    }
    json_put(machine->status, "run.confirmed", json_true());
    /* libvirt-guests may have saved and restored the guest across a host reboot. */
    json_put_text(machine->status, "run.hostBootID", machine->ctx->agent->boot_id);
    if (info->state == DOMAIN_PANICKED)
        json_put(machine->status, "run.panicked", json_true());
}

/* A single early stop may be chance, so only repeated ones delay the next start. */
static void delay_next_start(MachineContext *machine, StopReason reason)
{
    MachineCache *cache = machine->cache;
    const char *log = json_text_at(machine->status, "lastStop.log");
    g_autofree char *lines = log ? g_strdelimit(g_strdup(log), "\n", '|') : NULL;
    g_autofree char *cause = g_strconcat(stop_reasons[reason].message,
                                         lines ? "; QEMU's log ends: " : NULL, lines, NULL);
    if (cache->ended_early)
        backoff_fail(&cache->start_backoff, cause);
    cache->ended_early = TRUE;
}

static void end_run(MachineContext *machine)
{
    ReconcileContext *ctx = machine->ctx;
    json_t *run = json_at(machine->status, "run");
    StopReason reason = power_stop_reason(&(StopInfo){
        .requested = json_at(run, "stopRequestedAt") || json_at(run, "stopCause"),
        .panicked = json_at(run, "panicked") != NULL,
        .host_rebooted = !json_text_is(run, "hostBootID", ctx->agent->boot_id),
        .shutoff_reason = machine->cache->info.shutoff_reason,
        .events = machine->cache->events,
    });
    const char *cause = json_text_at(run, "stopCause"), *log = machine->cache->info.log_tail;
    g_autofree char *now = clock_format(clock_now_s());
    json_put(machine->status, "lastStop",
             json_pack("{s:s, s:s, s:s, s:s}", "reason", stop_reasons[reason].name, "message",
                       cause ? cause : stop_reasons[reason].message, "time", now, "hostBootID",
                       ctx->agent->boot_id));
    json_put(machine->status, "lastStop.settings", json_incref(json_at(run, "settings")));
    if (stop_reasons[reason].is_failure) {
        json_put_text(machine->status, "lastStop.log", log);
        events_record(ctx->agent, ctx->object, TRUE, stop_reasons[reason].name,
                      stop_reasons[reason].message);
    }
    machine_set_power_override(
        machine,
        power_override_after(machine_run_policy(machine), machine_power_override(machine), reason));

    if (reason == STOP_REQUESTED ||
        clock_now_s() - clock_parse(json_text_at(run, "startedAt")) >= STEADY_RUN_S)
        machine_reset_failures(machine);
    if (reason >= STOP_POWERED_OFF && machine_wants_on(machine))
        delay_next_start(machine, reason);
}

void machine_sync_domain(MachineContext *machine)
{
    MachineCache *cache = machine->cache;
    machine_set_power_override(machine, machine_power_override(machine));

    if (cache->events & DOMAIN_EVENT_WATCHDOG)
        events_record(machine->ctx->agent, machine->ctx->object, TRUE, "WatchdogReset",
                      "the guest hung, and its watchdog has reset it");
    cache->events &= ~DOMAIN_EVENT_WATCHDOG;

    if (cache->has_info && cache->info.state >= DOMAIN_RUNNING) {
        confirm_run(machine);
    } else if (cache->info.state == DOMAIN_OFF && !cache->stale && !machine->ctx->task->job) {
        if (json_at(machine->status, "run.confirmed"))
            end_run(machine);
        json_put(machine->status, "run", NULL);
    }
}
