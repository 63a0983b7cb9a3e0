/* Reports a VM's phase, summary and conditions. */
#include "agent/controllers/vm/context.h"
#include "agent/host/gpu_pool.h"
#include "agent/host/hypervisor.h"
#include "base/clock.h"
#include "model/userdata.h"
#include "vm/accelerator.h"

static gboolean is_up(const MachineContext *machine)
{
    return machine->cache->info.state >= DOMAIN_RUNNING;
}

/* Returns whether the guest has an address. On the NAT network the address is known in advance, and
 * only a DHCP lease from the current run shows that the guest has taken it. */
static gboolean report_address(MachineContext *machine)
{
    json_t *status = machine->status;
    const char *reserved = json_text_at(status, "reservedAddress");
    if (!is_up(machine)) {
        json_put(status, "ipAddress", NULL);
        return FALSE;
    }
    if (!reserved) {
        if (machine->cache->info.address)
            json_put_text(status, "ipAddress", machine->cache->info.address);
        return json_at(status, "ipAddress") != NULL;
    }
    json_put_text(status, "ipAddress", reserved);
    gint64 leased_s = hypervisor_lease_time_s(machine->ctx->agent->hypervisor,
                                              json_text_at(status, "macAddress"));
    /* If the clock was set back, an old lease can seem newer than the start of the run. */
    if (leased_s > clock_parse(json_text_at(status, "run.startedAt")) &&
        leased_s != machine->cache->lease_before_run_s)
        json_put(status, "run.leased", json_true());
    return json_at(status, "run.leased") != NULL;
}

static void report_running(MachineContext *machine, gboolean has_address)
{
    json_t *status = machine->status, *vm = machine->ctx->object;
    const DomainInfo *info = &machine->cache->info;
    const char *emulation = info->kvm ? "" : ", without KVM";
    gboolean needs_namespace = !g_str_equal(object_namespace(vm), DEFAULT_NAMESPACE);
    g_autofree char *see_log =
        g_strdup_printf("See how far it has booted: dvpnode logs %s%s%s", object_name(vm),
                        needs_namespace ? " -n " : "", needs_namespace ? object_namespace(vm) : "");
    const char *cause = json_text_at(status, "run.stopCause");
    if (json_at(status, "run.stopForced") || info->state == DOMAIN_PANICKED)
        status_report(status, "Stopping", "PoweringOff", NULL, "the guest %sis being powered off",
                      info->state == DOMAIN_PANICKED ? "has panicked, and " : "");
    else if (json_at(status, "run.stopRequestedAt"))
        status_report(status, "Stopping", "Stopping", NULL,
                      "%s%sthe guest is shutting down, and is powered off if that takes over %d s",
                      cause ? cause : "", cause ? "; " : "",
                      (int)json_integer_at(vm, "spec.terminationGracePeriodSeconds"));
    else if (info->io_error)
        status_report(
            status, "Pause", "PausedByIOError",
            "Free some space; see dvpnode inspect storage. The guest then resumes automatically.",
            "QEMU has paused the guest, because there is no space for a write to its disk");
    else if (info->state == DOMAIN_PAUSED)
        status_report(status, "Pause", "DomainPaused", "Run virsh resume on the domain.",
                      "someone has paused the domain");
    else if (has_address)
        status_report(status, "Running", "Running", NULL, "running%s", emulation);
    else
        status_report(status, "Running", "WaitingForAddress", see_log,
                      "running%s; the guest has no address yet", emulation);
}

static void report_intentionally_off(MachineContext *machine)
{
    json_t *status = machine->status, *vm = machine->ctx->object;
    const char *reason = json_text_at(status, "lastStop.reason");
    gboolean unrequested = reason && !g_str_equal(reason, "Requested");
    const char *how = unrequested ? json_text_at(status, "lastStop.message") : NULL;
    g_autofree char *arguments = object_arguments(vm);
    g_autofree char *tip = machine_run_policy(machine) == RUN_ALWAYS_OFF
                               ? g_strdup("To start it, change its runPolicy.")
                               : g_strconcat("To start it: dvpnode start ", arguments, NULL);

    if (machine_run_policy(machine) == RUN_UNLESS_STOPPED)
        status_report(status, "Stopped", unrequested ? reason : "Stopped", tip,
                      "%s, and it stays off until it is started or the host boots",
                      how ? how : "it was stopped manually");
    else
        status_report(status, "Stopped", unrequested ? reason : "Stopped", tip,
                      "%s, and the run policy is %s", how ? how : "it is off",
                      json_text_at(vm, "spec.runPolicy"));
}

static void report_stopped(MachineContext *machine)
{
    ReconcileContext *ctx = machine->ctx;
    json_t *status = machine->status;
    /* A VM that has never run is reported as Pending, not Stopped, while it has a blocker. */
    if (!machine_wants_on(machine) &&
        (!machine->blocker || machine_power_override(machine) == OVERRIDE_STOPPED ||
         json_at(status, "lastStop"))) {
        report_intentionally_off(machine);
    } else if (machine->blocker) {
        json_put_text(status, "phase", "Pending");
        json_put(status, "summary", json_incref(machine->blocker));
    } else if (object_is_paused(ctx->object)) {
        reconcile_report_paused(ctx);
    } else if (machine->cache->start_backoff.cause) {
        reconcile_report_retry(ctx, "Pending", "StartDelayed", &machine->cache->start_backoff);
    } else if (machine->awaits_gpus || json_at(status, "gpus") ||
               json_at(status, "returningGPUs")) {
        status_report(status, "Pending", "PreparingGPUs", NULL, "its GPUs are being prepared");
    } else {
        status_report(status, "Pending", "WaitingForLibvirt", NULL, "waiting for libvirt");
    }
}

static void report_resources(MachineContext *machine)
{
    const json_t *settings = machine_current_settings(machine);
    CpuTopology topology = cpu_topology_across(
        settings_cores(settings), (unsigned)json_array_size(json_at(machine->status, "numaCells")));
    json_put(machine->status, "resources",
             json_pack("{s:{s:i, s:O, s:o, s:{s:i, s:i}}, s:{s:O}}", "cpu", "cores",
                       settings_cores(settings), "coreFraction",
                       json_at(settings, "cpu.coreFraction"), "requestedCores",
                       json_sprintf("%um", settings_millicpu(settings)), "topology", "sockets",
                       topology.sockets, "coresPerSocket", topology.cores_per_socket, "memory",
                       "size", json_at(settings, "memory.size")));
}

static void report_configuration(MachineContext *machine)
{
    const SettingsChange *change = &machine->change;
    gboolean applied = !change->restart && !change->live && machine->wanted && machine->devices;
    const char *reason = change->restart ? "RestartRequired"
                         : change->live  ? "LiveChangePending"
                         : applied       ? "ConfigurationApplied"
                                         : "ConfigurationIncomplete";
    g_autofree char *paths = settings_change_paths(change);
    g_autofree char *message =
        change->restart ? g_strconcat("a restart is needed to change ", paths, NULL) : NULL;
    condition_set(machine->status, "ConfigurationApplied", applied, reason, message);
    condition_set(machine->status, "AwaitingRestartToApplyConfiguration", message != NULL, reason,
                  message);
    json_put(machine->status, "restartAwaitingChanges", json_deep_copy(change->restart));
    report_resources(machine);
}

static void report_host(MachineContext *machine)
{
    const DomainInfo *info = &machine->cache->info;
    gboolean kvm = is_up(machine) ? info->kvm : !machine->ctx->agent->hypervisor->kvm_blocker;
    json_put_text(machine->status, "nodeName", is_up(machine) ? g_get_host_name() : NULL);
    condition_set(machine->status, "HardwareAccelerated", kvm, kvm ? "KVM" : "TCG",
                  kvm ? NULL : TCG_WARNING);
    condition_set(machine->status, "AgentReady", info->guest_agent_connected,
                  info->guest_agent_connected ? "AgentReady" : "AgentNotReady", NULL);
}

static void report_pending_changes(MachineContext *machine)
{
    json_t *status = machine->status, *sync = condition_find(status, "DomainInSync");
    g_autofree char *arguments = object_arguments(machine->ctx->object);
    g_autofree char *tip = g_strconcat("To restart it now: dvpnode restart ", arguments, NULL);

    if (machine->blocker && !condition_is_true(status, "ConfigurationApplied"))
        status_report(status, "Running", machine->change.restart ? "RestartWaits" : "ChangeWaits",
                      json_text_at(machine->blocker, "tip"),
                      "running; the spec has changed, and the %s waits: %s",
                      machine->change.restart ? "restart" : "change",
                      json_text_at(machine->blocker, "message"));
    else if (machine->change.restart)
        status_report(status, "Running", "RestartRequired", tip, "running; %s",
                      json_text_at(condition_find(status, "ConfigurationApplied"), "message"));
    else if (json_text_is(sync, "status", "False"))
        status_report(status, "Running", "RunningEdited", tip, "running; %s",
                      json_text_at(sync, "message"));
    else if (condition_find(status, "UserDataApplied") && condition_is_true(status, "Ready"))
        status_report(status, "Running", USER_DATA_NOT_APPLIED, USER_DATA_NOT_APPLIED_TIP,
                      "running; " USER_DATA_NOT_APPLIED_MESSAGE);
}

static void report_domain(MachineContext *machine)
{
    json_t *status = machine->status;
    gboolean has_address = report_address(machine);
    if (is_up(machine))
        report_running(machine, has_address);
    else if (json_at(status, "run") || machine->cache->info.state == DOMAIN_STARTING)
        status_report(status, "Starting", "Starting", NULL, "the domain is being started");
    else if (object_is_deleting(machine->ctx->object))
        status_report(status, "Terminating", "Deleting", NULL, "the domain is being removed");
    else
        report_stopped(machine);

    condition_set_from_summary(status, "Running", machine->cache->info.state == DOMAIN_RUNNING);
    condition_set_from_summary(status, "Ready",
                               has_address && json_text_is(status, "phase", "Running"));
    if (machine->cache->info.io_error)
        condition_set_from_summary(status, "OutOfDiskSpace", TRUE);
    else
        condition_remove(status, "OutOfDiskSpace");
    report_configuration(machine);
    if (json_text_is(status, "phase", "Running"))
        report_pending_changes(machine);
    machine_report_lost_gpus(machine);
    machine_report_lost_file(machine);
    report_host(machine);
}

void machine_report(MachineContext *machine)
{
    ReconcileContext *ctx = machine->ctx;
    json_t *status = machine->status, *stored = json_at(ctx->object, "status");
    const MachineCache *cache = machine->cache;
    gboolean stop_unexplained = cache->info.state == DOMAIN_OFF && json_at(status, "run.confirmed");
    gboolean awaits_gpu_scan =
        !ctx->agent->gpus->scan && json_at(ctx->object, "spec.gpus") && !is_up(machine);
    if (cache->has_info && !stop_unexplained && !awaits_gpu_scan) {
        report_domain(machine);
    } else {
        /* The domain's state is unknown, so keep the last reported state. */
        json_put_text(status, "phase", json_text_at(stored, "phase"));
        json_put(status, "summary", json_deep_copy(json_at(stored, "summary")));
        report_configuration(machine);
    }

    g_autofree char *phase = g_strdup(json_text_at(status, "phase"));
    const char *outage = ctx->agent->hypervisor->outage.cause;
    if (outage)
        status_report(status, phase, "LibvirtUnreachable",
                      "Start libvirtd. Running guests are not affected.", "%s", outage);
    else if (ctx->task->backoff.cause)
        reconcile_report_retry(ctx, phase, "LibvirtFailed", &ctx->task->backoff);
    if (object_is_deleting(ctx->object))
        json_put_text(status, "phase", "Terminating");
}
