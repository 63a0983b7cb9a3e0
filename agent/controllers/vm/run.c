#include "agent/controllers/vm/run.h"

#include "agent/controllers/vm/drift.h"
#include "agent/host/hypervisor.h"
#include "agent/runtime/events.h"
#include "base/clock.h"
#include "vm/accelerator.h"

enum {
    /* A run that lasts this long is not part of a crash loop. */
    STEADY_RUN_S = 60,
};

static const struct {
    const char *message;
    gboolean is_failure;
} stop_reasons[] = {
    [STOP_REASON_REQUESTED] = { "it was asked to stop" },
    [STOP_REASON_HOST_REBOOTED] = { "the host has rebooted" },
    [STOP_REASON_POWERED_OFF] = { "the guest powered off" },
    [STOP_REASON_PANICKED] = { "the guest's kernel panicked", TRUE },
    [STOP_REASON_DESTROYED] = { "someone destroyed the domain", TRUE },
    [STOP_REASON_CRASHED] = { "QEMU ended, and neither the guest nor the agent had asked for it",
                              TRUE },
};

static void record_run(Machine *machine, const char *started_at)
{
    MachineCache *cache = machine->cache;
    text_set(&machine->status->run.started_at, started_at);
    text_set(&machine->status->run.host_boot_id, machine->ctx->host->boot_id);
    cache->events = DOMAIN_EVENT_NONE;
    cache->cpu_usage = (CpuUsage){ 0 };
    backoff_reset(&cache->address_backoff);
    backoff_reset(&cache->button_backoff);
    backoff_reset(&cache->resume_backoff);
}

void machine_begin_run(Machine *machine, const Settings *settings)
{
    ReconcileContext *ctx = machine->ctx;
    g_autofree char *now = clock_format(clock_now_s());
    Bootloader bootloader = ctx->vm->spec.bootloader;
    record_run(machine, now);
    machine->cache->lease_before_run_s =
        hypervisor_lease_time_s(ctx->host->hypervisor, machine->status->mac_address);
    typed_set(&machine->status->run.settings, settings);
    machine_forget_definition(machine);

    if (machine->status->firmware.bootloader != bootloader)
        typed_set(&machine->status->firmware, &(Firmware){ .bootloader = bootloader });
    if (!machine->status->machine_type)
        text_set(&machine->status->machine_type, ctx->host->hypervisor->support->machine_type);
    if (ctx->host->hypervisor->kvm_blocker)
        events_record(ctx->runtime, ctx->object, TRUE, "NoHardwareAcceleration", TCG_WARNING);
}

static void confirm_run(Machine *machine)
{
    const DomainInfo *info = &machine->cache->info;
    if (!typed_is_set(&machine->status->run)) {
        /* The domain was started outside the agent since its last stop. This is a manual start. */
        const char *stopped_at = machine->status->last_stop.time;
        record_run(machine, stopped_at ? stopped_at : machine->vm->metadata.creation_timestamp);
        machine_set_power_override(machine, POWER_OVERRIDE_UNSET);
    } else if (!machine->status->run.confirmed && info->loader) {
        text_set(&machine->status->firmware.loader, info->loader);
        if (info->nvram_template)
            text_set(&machine->status->firmware.nvram_template, info->nvram_template);
    }
    machine->status->run.confirmed = TRUE;
    /* libvirt-guests may have saved and restored the guest across a host reboot. */
    text_set(&machine->status->run.host_boot_id, machine->ctx->host->boot_id);
    if (info->state == DOMAIN_PANICKED)
        machine->status->run.panicked = TRUE;
}

/* A single early stop may be chance, so only repeated ones delay the next start. */
static void delay_next_start(Machine *machine, StopReason reason)
{
    MachineCache *cache = machine->cache;
    const char *log = machine->status->last_stop.log;
    g_autofree char *lines = log ? g_strdelimit(g_strdup(log), "\n", '|') : NULL;
    g_autofree char *cause = g_strconcat(stop_reasons[reason].message,
                                         lines ? "; QEMU's log ends: " : NULL, lines, NULL);
    if (cache->ended_early)
        backoff_fail(&cache->start_backoff, cause);
    cache->ended_early = TRUE;
}

static void end_run(Machine *machine)
{
    ReconcileContext *ctx = machine->ctx;
    const Run *run = &machine->status->run;
    StopReason reason = power_stop_reason(&(StopInfo){
        .requested = run->stop_requested_at || run->stop_cause,
        .panicked = run->panicked,
        .host_rebooted = g_strcmp0(run->host_boot_id, ctx->host->boot_id) != 0,
        .shutoff_reason = machine->cache->info.shutoff_reason,
        .events = machine->cache->events,
    });
    const char *cause = run->stop_cause, *log = machine->cache->info.log_tail;
    g_autofree char *now = clock_format(clock_now_s());
    typed_set(&machine->status->last_stop,
              &(LastStop){
                  .reason = reason,
                  .message = cause ? cause : stop_reasons[reason].message,
                  .time = now,
                  .host_boot_id = ctx->host->boot_id,
                  .settings = run->settings,
              });
    if (stop_reasons[reason].is_failure) {
        text_set(&machine->status->last_stop.log, log);
        events_record(ctx->runtime, ctx->object, TRUE, stop_reason_name(reason),
                      stop_reasons[reason].message);
    }
    machine_set_power_override(machine,
                               power_override_after(machine->vm->spec.run_policy,
                                                    machine_power_override(machine), reason));

    if (reason == STOP_REASON_REQUESTED ||
        clock_now_s() - clock_parse(run->started_at) >= STEADY_RUN_S)
        machine_reset_failures(machine);
    if (reason >= STOP_REASON_POWERED_OFF && machine_wants_on(machine))
        delay_next_start(machine, reason);
}

void machine_sync_domain(Machine *machine)
{
    MachineCache *cache = machine->cache;
    machine_set_power_override(machine, machine_power_override(machine));

    if (cache->events & DOMAIN_EVENT_WATCHDOG)
        events_record(machine->ctx->runtime, machine->vm, TRUE, "WatchdogReset",
                      "the guest hung, and its watchdog has reset it");
    cache->events &= ~DOMAIN_EVENT_WATCHDOG;

    if (cache->has_info && cache->info.state >= DOMAIN_RUNNING) {
        confirm_run(machine);
    } else if (cache->info.state == DOMAIN_OFF && !cache->stale && !machine->ctx->task->job) {
        if (machine->status->run.confirmed)
            end_run(machine);
        typed_clear(&machine->status->run);
    }
}
