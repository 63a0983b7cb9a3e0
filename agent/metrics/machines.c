/* Metrics of each VirtualMachine: its status, and the resource usage of its domain. */
#include "agent/metrics/page.h"
#include "api/quantity.h"
#include "api/status.h"
#include "base/clock.h"
#include "model/sizing.h"
#include "vm/libvirt/usage.h"

static void write_info(Exposition *out, const Vm *vm)
{
    expose_sample(out, 1, LABELS_OF(vm), "uid", object_uid(vm), "vm_class", sizing_class_name(vm),
                  "run_policy", run_policy_name(vm->spec.run_policy), "ip", vm->status.ip_address,
                  NULL);
}

static void write_phase(Exposition *out, const Vm *vm)
{
    static const Phase phases[] = { PHASE_PENDING,  PHASE_STARTING,    PHASE_RUNNING,
                                    PHASE_STOPPING, PHASE_STOPPED,     PHASE_PAUSE,
                                    PHASE_DEGRADED, PHASE_TERMINATING, PHASE_MIGRATING,
                                    PHASE_UNSET };
    metrics_write_phase(out, vm, phases);
}

static void write_state(Exposition *out, const Vm *vm)
{
    metrics_write_state(out, vm);
}

static void write_ready(Exposition *out, const Vm *vm)
{
    expose_sample(out, condition_is_true(vm, "Ready"), LABELS_OF(vm), NULL);
}

static void write_restart_required(Exposition *out, const Vm *vm)
{
    expose_sample(out, condition_is_true(vm, "AwaitingRestartToApplyConfiguration"), LABELS_OF(vm),
                  NULL);
}

static void write_cores(Exposition *out, const Vm *vm)
{
    if (vm->status.resources.cpu.cores)
        expose_sample(out, (double)vm->status.resources.cpu.cores, LABELS_OF(vm), NULL);
}

static void write_quantity(Exposition *out, const Vm *vm, const char *quantity)
{
    gint64 thousandths = 0;
    if (quantity_parse_milli(quantity, &thousandths) == QUANTITY_OK)
        expose_sample(out, (double)thousandths / 1000, LABELS_OF(vm), NULL);
}

static void write_guaranteed_cores(Exposition *out, const Vm *vm)
{
    write_quantity(out, vm, vm->status.resources.cpu.requested_cores);
}

static void write_memory(Exposition *out, const Vm *vm)
{
    write_quantity(out, vm, vm->status.resources.memory.size);
}

static void write_requested_gpus(Exposition *out, const Vm *vm)
{
    expose_sample(out, vm->spec.gpus.len, LABELS_OF(vm), NULL);
}

static void write_claimed_gpus(Exposition *out, const Vm *vm)
{
    expose_sample(out, vm->status.gpus.len, LABELS_OF(vm), NULL);
}

static void write_start(Exposition *out, const Vm *vm)
{
    if (vm->status.run.started_at)
        expose_sample(out, (double)clock_parse(vm->status.run.started_at), LABELS_OF(vm), NULL);
}

static void write_stop(Exposition *out, const Vm *vm)
{
    const LastStop *stop = &vm->status.last_stop;
    if (typed_is_set(stop))
        expose_sample(out, (double)clock_parse(stop->time), LABELS_OF(vm), "reason",
                      stop_reason_name(stop->reason), NULL);
}

// clang-format off
static const struct {
    const char *name, *help;
    void (*write)(Exposition *out, const Vm *vm);
} status_families[] = {
    { "dvpnode_vm_info", "Information about a VM.", write_info },
    { "dvpnode_vm_phase", "Whether the VM is in this phase.", write_phase },
    { "dvpnode_vm_state", "The state in the VM's summary.", write_state },
    { "dvpnode_vm_ready", "Whether the VM is running and the guest has its address.", write_ready },
    { "dvpnode_vm_restart_required", "Whether a change waits for a restart.", write_restart_required },
    { "dvpnode_vm_cpu_cores", "The VM's vCPUs.", write_cores },
    { "dvpnode_vm_cpu_guaranteed_cores", "The VM's vCPUs times its core fraction.", write_guaranteed_cores },
    { "dvpnode_vm_memory_bytes", "The guest's memory.", write_memory },
    { "dvpnode_vm_gpus_requested", "The GPUs that the VM requests.", write_requested_gpus },
    { "dvpnode_vm_gpus_claimed", "The GPUs that the VM has claimed.", write_claimed_gpus },
    { "dvpnode_vm_start_time_seconds", "When the VM's current run began.", write_start },
    { "dvpnode_vm_last_stop_time_seconds", "When the VM's last run ended.", write_stop },
};

static const struct {
    const char *name, *help;
    double scale;
} usage_families[USAGE_COUNT] = {
    [USAGE_CPU_NS] = { "dvpnode_vm_cpu_seconds_total", "CPU time of the guest and its QEMU.", 1e-9 },
    [USAGE_CPU_WAIT_NS] = { "dvpnode_vm_cpu_wait_seconds_total", "Time that the vCPUs waited for a host CPU.", 1e-9 },
    [USAGE_RESIDENT_KIB] = { "dvpnode_vm_memory_resident_bytes", "Host memory that the VM's QEMU occupies.", KIB },
    [USAGE_RECEIVED_BYTES] = { "dvpnode_vm_network_receive_bytes_total", "Bytes that the guest received.", 1 },
    [USAGE_SENT_BYTES] = { "dvpnode_vm_network_transmit_bytes_total", "Bytes that the guest sent.", 1 },
    [USAGE_RECEIVE_DROPS] = { "dvpnode_vm_network_receive_drops_total", "Packets to the guest that were dropped.", 1 },
    [USAGE_SEND_DROPS] = { "dvpnode_vm_network_transmit_drops_total", "Packets from the guest that were dropped.", 1 },
    [USAGE_READ_BYTES] = { "dvpnode_vm_disk_read_bytes_total", "Bytes that the guest read from a disk.", 1 },
    [USAGE_WRITTEN_BYTES] = { "dvpnode_vm_disk_written_bytes_total", "Bytes that the guest wrote to a disk.", 1 },
    [USAGE_READS] = { "dvpnode_vm_disk_reads_total", "Reads from a disk.", 1 },
    [USAGE_WRITES] = { "dvpnode_vm_disk_writes_total", "Writes to a disk.", 1 },
    [USAGE_READ_NS] = { "dvpnode_vm_disk_read_time_seconds_total", "Time spent reading from a disk.", 1e-9 },
    [USAGE_WRITE_NS] = { "dvpnode_vm_disk_write_time_seconds_total", "Time spent writing to a disk.", 1e-9 },
};
// clang-format on

/* `disk` is NULL for a statistic of the whole VM. */
static void write_stat(Exposition *out, const Vm *vm, const DeviceClaim *disk, GHashTable *stats,
                       UsageStat stat)
{
    const Usage *usage = usage_find(stats, object_uid(vm), OR_EMPTY(disk)->target);
    if (usage && usage->has[stat])
        expose_sample(out, (double)usage->of[stat] * usage_families[stat].scale, LABELS_OF(vm),
                      "disk", OR_EMPTY(disk)->name, NULL);
}

static void write_usage(Exposition *out, const Vm *vm, GHashTable *stats, UsageStat stat)
{
    if (!typed_is_set(&vm->status.run))
        return;
    if (stat < USAGE_READ_BYTES) {
        write_stat(out, vm, NULL, stats, stat);
        return;
    }
    list_foreach (device, &vm->status.block_device_refs)
        if (device->kind == &kinds[KIND_DISK])
            write_stat(out, vm, device, stats, stat);
}

void metrics_write_machines(Exposition *out, const Runtime *runtime, GHashTable *usage)
{
    g_autoptr(GPtrArray) machines = store_list(runtime->store, KIND_VM, NULL);
    for (size_t family = 0; family < G_N_ELEMENTS(status_families); family++) {
        expose_family(out, status_families[family].name, status_families[family].help);
        for (guint i = 0; i < machines->len; i++)
            status_families[family].write(out, machines->pdata[i]);
    }
    for (UsageStat stat = 0; stat < USAGE_COUNT; stat++) {
        expose_family(out, usage_families[stat].name, usage_families[stat].help);
        for (guint i = 0; usage && i < machines->len; i++)
            write_usage(out, machines->pdata[i], usage, stat);
    }
}
