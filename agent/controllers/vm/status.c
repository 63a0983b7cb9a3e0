#include "agent/controllers/vm/status.h"

#include "agent/controllers/vm/devices/disk.h"
#include "agent/controllers/vm/files.h"
#include "agent/host/gpu_pool.h"
#include "agent/host/hypervisor.h"
#include "base/clock.h"
#include "model/userdata.h"
#include "vm/accelerator.h"

static gboolean is_up(const Machine *machine)
{
    return machine->cache->info.state >= DOMAIN_RUNNING;
}

/* Returns whether the guest has an address. On the NAT network the address is known in advance, and
 * only a DHCP lease from the current run shows that the guest has taken it. */
static gboolean report_address(Machine *machine)
{
    VmStatus *status = machine->status;
    const char *reserved = status->reserved_address;
    if (!is_up(machine)) {
        text_set(&status->ip_address, NULL);
        return FALSE;
    }
    if (!reserved) {
        if (machine->cache->info.address)
            text_set(&status->ip_address, machine->cache->info.address);
        return status->ip_address != NULL;
    }
    text_set(&status->ip_address, reserved);
    gint64 leased_s = hypervisor_lease_time_s(machine->ctx->host->hypervisor, status->mac_address);
    /* If the clock was set back, an old lease can seem newer than the start of the run. */
    if (leased_s > clock_parse(status->run.started_at) &&
        leased_s != machine->cache->lease_before_run_s)
        status->run.leased = TRUE;
    return status->run.leased;
}

static void report_running(Machine *machine, gboolean has_address)
{
    VmStatus *status = machine->status;
    const Vm *vm = machine->vm;
    const DomainInfo *info = &machine->cache->info;
    const char *emulation = info->kvm ? "" : ", without KVM";
    gboolean needs_namespace = !g_str_equal(object_namespace(vm), DEFAULT_NAMESPACE);
    g_autofree char *see_log =
        g_strdup_printf("See how far it has booted: dvpnode logs %s%s%s", object_name(vm),
                        needs_namespace ? " -n " : "", needs_namespace ? object_namespace(vm) : "");
    const char *cause = status->run.stop_cause;
    if (status->run.stop_forced || info->state == DOMAIN_PANICKED)
        status_report(machine->vm, REASON_POWERING_OFF, NULL, "the guest %sis being powered off",
                      info->state == DOMAIN_PANICKED ? "has panicked, and " : "");
    else if (status->run.stop_requested_at)
        status_report(machine->vm, REASON_STOPPING, NULL,
                      "%s%sthe guest is shutting down, and is powered off if that takes over %d s",
                      cause ? cause : "", cause ? "; " : "",
                      (int)vm->spec.termination_grace_period_seconds);
    else if (info->io_error)
        status_report(
            machine->vm, REASON_PAUSED_BY_IO_ERROR,
            "Free some space; see dvpnode inspect storage. The guest then resumes automatically.",
            "QEMU has paused the guest, because there is no space for a write to its disk");
    else if (info->state == DOMAIN_PAUSED)
        status_report(machine->vm, REASON_DOMAIN_PAUSED, "Run virsh resume on the domain.",
                      "someone has paused the domain");
    else if (has_address)
        status_report(machine->vm, REASON_RUNNING, NULL, "running%s", emulation);
    else
        status_report(machine->vm, REASON_WAITING_FOR_ADDRESS, see_log,
                      "running%s; the guest has no address yet", emulation);
}

static void report_intentionally_off(Machine *machine)
{
    VmStatus *status = machine->status;
    const Vm *vm = machine->vm;
    StopReason reason = status->last_stop.reason;
    gboolean unrequested = reason && reason != STOP_REASON_REQUESTED;
    /* Each of these stop reasons is also a state. */
    Reason state = unrequested ? reason_parse(stop_reason_name(reason)) : REASON_STOPPED;
    const char *how = unrequested ? status->last_stop.message : NULL;
    g_autofree char *arguments = object_arguments(vm);
    g_autofree char *tip = vm->spec.run_policy == RUN_POLICY_ALWAYS_OFF
                               ? g_strdup("To start it, change its runPolicy.")
                               : g_strconcat("To start it: dvpnode start ", arguments, NULL);

    if (vm->spec.run_policy == RUN_POLICY_ALWAYS_ON_UNLESS_STOPPED_MANUALLY)
        status_report(machine->vm, state, tip,
                      "%s, and it stays off until it is started or the host boots",
                      how ? how : "it was stopped manually");
    else
        status_report(machine->vm, state, tip, "%s, and the run policy is %s",
                      how ? how : "it is off", run_policy_name(vm->spec.run_policy));
}

static void report_stopped(Machine *machine, const MachineInputs *inputs)
{
    ReconcileContext *ctx = machine->ctx;
    VmStatus *status = machine->status;
    /* A VM that has never run is reported as Pending, not Stopped, while it has a blocker. */
    if (!machine_wants_on(machine) &&
        (!inputs->blocker || machine_power_override(machine) == POWER_OVERRIDE_STOPPED ||
         typed_is_set(&status->last_stop))) {
        report_intentionally_off(machine);
    } else if (inputs->blocker) {
        status->phase = PHASE_PENDING;
        typed_set(&status->summary, inputs->blocker);
    } else if (object_is_paused(ctx->object)) {
        reconcile_report_paused(ctx);
    } else if (machine->cache->start_backoff.cause) {
        reconcile_report_retry(ctx, REASON_START_DELAYED, &machine->cache->start_backoff);
    } else if (inputs->awaits_devices || status->gpus.len || status->returning_gpus.len) {
        status_report(machine->vm, REASON_PREPARING_GPUS, NULL, "its GPUs are being prepared");
    } else {
        status_report(machine->vm, REASON_WAITING_FOR_LIBVIRT, NULL, "waiting for libvirt");
    }
}

static void report_resources(Machine *machine, const Settings *settings)
{
    CpuTopology topology =
        cpu_topology_across(settings_cores(settings), machine->status->numa_cells.len);
    g_autofree char *requested = g_strdup_printf("%um", settings_millicpu(settings));
    GuestCpu cpu = { .cores = settings->cpu.cores,
                     .core_fraction = settings->cpu.core_fraction,
                     .requested_cores = requested,
                     .topology = topology };
    typed_set(&machine->status->resources,
              &(GuestResources){ .cpu = cpu, .memory = settings->memory });
}

static void report_configuration(Machine *machine, const MachineInputs *inputs)
{
    const SettingsChange *change = &inputs->settings.change;
    gboolean applied = !change->restart && !change->live && inputs->settings.wanted &&
                       disk_device_is_resolved(&inputs->devices.of[DEVICE_DISK]);
    const char *reason = change->restart ? "RestartRequired"
                         : change->live  ? "LiveChangePending"
                         : applied       ? "ConfigurationApplied"
                                         : "ConfigurationIncomplete";
    g_autofree char *paths = settings_change_paths(change);
    g_autofree char *message =
        change->restart ? g_strconcat("a restart is needed to change ", paths, NULL) : NULL;
    condition_set(machine->vm, "ConfigurationApplied", applied, reason, message);
    condition_set(machine->vm, "AwaitingRestartToApplyConfiguration", message != NULL, reason,
                  message);
    typed_set(&machine->status->restart_awaiting_changes, change->restart);
    report_resources(machine, inputs->settings.current);
}

static void report_host(Machine *machine)
{
    const DomainInfo *info = &machine->cache->info;
    gboolean kvm = is_up(machine) ? info->kvm : !machine->ctx->host->hypervisor->kvm_blocker;
    text_set(&machine->status->node_name, is_up(machine) ? g_get_host_name() : NULL);
    condition_set(machine->vm, "HardwareAccelerated", kvm, kvm ? "KVM" : "TCG",
                  kvm ? NULL : TCG_WARNING);
    condition_set(machine->vm, "AgentReady", info->guest_agent_connected,
                  info->guest_agent_connected ? "AgentReady" : "AgentNotReady", NULL);
}

static void report_pending_changes(Machine *machine, const MachineInputs *inputs)
{
    g_autofree char *arguments = object_arguments(machine->vm);
    g_autofree char *tip = g_strconcat("To restart it now: dvpnode restart ", arguments, NULL);

    if (inputs->blocker && !condition_is_true(machine->vm, "ConfigurationApplied"))
        status_report(machine->vm,
                      inputs->settings.change.restart ? REASON_RESTART_WAITS : REASON_CHANGE_WAITS,
                      inputs->blocker->tip, "running; the spec has changed, and the %s waits: %s",
                      inputs->settings.change.restart ? "restart" : "change",
                      inputs->blocker->message);
    else if (inputs->settings.change.restart)
        status_report(machine->vm, REASON_RESTART_REQUIRED, tip, "running; %s",
                      condition_find(machine->vm, "ConfigurationApplied")->message);
    else if (condition_is_false(machine->vm, "DomainInSync"))
        status_report(machine->vm, REASON_RUNNING_EDITED, tip, "running; %s",
                      condition_find(machine->vm, "DomainInSync")->message);
    else if (condition_find(machine->vm, "UserDataApplied") &&
             condition_is_true(machine->vm, "Ready"))
        status_report(machine->vm, REASON_USER_DATA_NOT_APPLIED, USER_DATA_NOT_APPLIED_TIP,
                      "running; " USER_DATA_NOT_APPLIED_MESSAGE);
}

static void report_domain(Machine *machine, const MachineInputs *inputs)
{
    VmStatus *status = machine->status;
    gboolean has_address = report_address(machine);
    if (is_up(machine))
        report_running(machine, has_address);
    else if (typed_is_set(&status->run) || machine->cache->info.state == DOMAIN_STARTING)
        status_report(machine->vm, REASON_STARTING, NULL, "the domain is being started");
    else if (object_is_deleting(machine->vm))
        status_report(machine->vm, REASON_DELETING, NULL, "the domain is being removed");
    else
        report_stopped(machine, inputs);

    condition_set_from_summary(machine->vm, "Running",
                               machine->cache->info.state == DOMAIN_RUNNING);
    condition_set_from_summary(machine->vm, "Ready", has_address && status->phase == PHASE_RUNNING);
    if (machine->cache->info.io_error)
        condition_set_from_summary(machine->vm, "OutOfDiskSpace", TRUE);
    else
        condition_remove(machine->vm, "OutOfDiskSpace");
    report_configuration(machine, inputs);
    if (status->phase == PHASE_RUNNING)
        report_pending_changes(machine, inputs);
    devices_report(&inputs->devices);
    machine_report_lost_file(machine);
    report_host(machine);
}

void machine_report(Machine *machine, const MachineInputs *inputs)
{
    ReconcileContext *ctx = machine->ctx;
    VmStatus *status = machine->status;
    const CommonStatus *stored = &ctx->stored->status;
    const MachineCache *cache = machine->cache;
    gboolean stop_unexplained = cache->info.state == DOMAIN_OFF && status->run.confirmed;
    gboolean awaits_gpu_scan = !ctx->host->gpus->scan && ctx->vm->spec.gpus.len && !is_up(machine);
    if (cache->has_info && !stop_unexplained && !awaits_gpu_scan) {
        report_domain(machine, inputs);
    } else {
        /* The domain's state is unknown, so keep the last reported state. */
        status->phase = stored->phase;
        typed_set(&status->summary, &stored->summary);
        report_configuration(machine, inputs);
    }

    Phase phase = object_is_deleting(ctx->object) ? PHASE_TERMINATING : status->phase;
    const char *outage = ctx->host->hypervisor->outage.cause;
    if (outage)
        status_report(machine->vm, REASON_LIBVIRT_UNREACHABLE,
                      "Start libvirtd. Running guests are not affected.", "%s", outage);
    else if (ctx->task->backoff.cause)
        reconcile_report_retry(ctx, REASON_LIBVIRT_FAILED, &ctx->task->backoff);
    status->phase = phase;
}
