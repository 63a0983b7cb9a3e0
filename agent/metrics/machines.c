/* Metrics of each VirtualMachine: its status, and the resource usage of its domain. */
#include "agent/metrics/page.h"
#include "api/quantity.h"
#include "api/status.h"
#include "base/clock.h"
#include "model/sizing.h"
#include "vm/libvirt/usage.h"

static void write_info(Exposition *out, const json_t *vm, const char *field G_GNUC_UNUSED)
{
    expose_sample(out, 1, LABELS_OF(vm), "uid", object_uid(vm), "vm_class", sizing_class_name(vm),
                  "run_policy", json_text_at(vm, "spec.runPolicy"), "ip",
                  json_text_at(vm, "status.ipAddress"), NULL);
}

static void write_phase(Exposition *out, const json_t *vm, const char *field G_GNUC_UNUSED)
{
    static const char *const phases[] = { "Pending",   "Starting", "Running",  "Stopping",
                                          "Stopped",   "Pause",    "Degraded", "Terminating",
                                          "Migrating", NULL };
    metrics_write_phase(out, vm, phases);
}

static void write_state(Exposition *out, const json_t *vm, const char *field G_GNUC_UNUSED)
{
    metrics_write_state(out, vm);
}

static void write_condition(Exposition *out, const json_t *vm, const char *type)
{
    expose_sample(out, condition_is_true(json_at(vm, "status"), type), LABELS_OF(vm), NULL);
}

static void write_number(Exposition *out, const json_t *vm, const char *field)
{
    gint64 thousandths = 1000 * json_integer_at(vm, field);
    if (thousandths || quantity_parse_milli(json_text_at(vm, field), &thousandths) == QUANTITY_OK)
        expose_sample(out, (double)thousandths / 1000, LABELS_OF(vm), NULL);
}

static void write_length(Exposition *out, const json_t *vm, const char *field)
{
    expose_sample(out, (double)json_array_size(json_at(vm, field)), LABELS_OF(vm), NULL);
}

static void write_start(Exposition *out, const json_t *vm, const char *field)
{
    if (json_at(vm, field))
        expose_sample(out, (double)clock_parse(json_text_at(vm, field)), LABELS_OF(vm), NULL);
}

static void write_stop(Exposition *out, const json_t *vm, const char *field)
{
    const json_t *stop = json_at(vm, field);
    if (stop)
        expose_sample(out, (double)clock_parse(json_text_at(stop, "time")), LABELS_OF(vm), "reason",
                      json_text_at(stop, "reason"), NULL);
}

// clang-format off
static const struct {
    const char *name, *help;
    void (*write)(Exposition *out, const json_t *vm, const char *field);
    const char *field;
} status_families[] = {
    { "dvpnode_vm_info", "Information about a VM.", write_info },
    { "dvpnode_vm_phase", "Whether the VM is in this phase.", write_phase },
    { "dvpnode_vm_state", "The state in the VM's summary.", write_state },
    { "dvpnode_vm_ready", "Whether the VM is running and the guest has its address.", write_condition, "Ready" },
    { "dvpnode_vm_restart_required", "Whether a change waits for a restart.", write_condition, "AwaitingRestartToApplyConfiguration" },
    { "dvpnode_vm_cpu_cores", "The VM's vCPUs.", write_number, "status.resources.cpu.cores" },
    { "dvpnode_vm_cpu_guaranteed_cores", "The VM's vCPUs times its core fraction.", write_number, "status.resources.cpu.requestedCores" },
    { "dvpnode_vm_memory_bytes", "The guest's memory.", write_number, "status.resources.memory.size" },
    { "dvpnode_vm_gpus_requested", "The GPUs that the VM requests.", write_length, "spec.gpus" },
    { "dvpnode_vm_gpus_claimed", "The GPUs that the VM has claimed.", write_length, "status.gpus" },
    { "dvpnode_vm_start_time_seconds", "When the VM's current run began.", write_start, "status.run.startedAt" },
    { "dvpnode_vm_last_stop_time_seconds", "When the VM's last run ended.", write_stop, "status.lastStop" },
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

/* `disk` is an entry of status.blockDeviceRefs, or NULL for a statistic of the whole VM. */
static void write_stat(Exposition *out, const json_t *vm, const json_t *disk, GHashTable *stats,
                       UsageStat stat)
{
    const Usage *usage = usage_find(stats, object_uid(vm), json_text_at(disk, "target"));
    if (usage && usage->has[stat])
        expose_sample(out, (double)usage->of[stat] * usage_families[stat].scale, LABELS_OF(vm),
                      "disk", json_text_at(disk, "name"), NULL);
}

static void write_usage(Exposition *out, const json_t *vm, GHashTable *stats, UsageStat stat)
{
    if (stat < USAGE_READ_BYTES) {
        write_stat(out, vm, NULL, stats, stat);
        return;
    }
    size_t i;
    json_t *device;
    json_array_foreach (json_at(vm, "status.blockDeviceRefs"), i, device)
        if (object_kind(device)->id == KIND_DISK)
            write_stat(out, vm, device, stats, stat);
}

/* The samples of a family must be contiguous, so each family is first written to its own buffer. */
typedef struct {
    Exposition status[G_N_ELEMENTS(status_families)], usage[USAGE_COUNT];
    GHashTable *stats;
} Pages;

static void write_machine(json_t *vm, gpointer data)
{
    Pages *pages = data;
    for (size_t family = 0; family < G_N_ELEMENTS(status_families); family++)
        status_families[family].write(&pages->status[family], vm, status_families[family].field);
    if (pages->stats && json_at(vm, "status.run"))
        for (UsageStat stat = 0; stat < USAGE_COUNT; stat++)
            write_usage(&pages->usage[stat], vm, pages->stats, stat);
}

static Exposition begin_page(const char *name, const char *help)
{
    Exposition page = { g_string_new(NULL) };
    expose_family(&page, name, help);
    return page;
}

static void append_pages(Exposition *out, Exposition *pages, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        g_string_append(out->text, pages[i].text->str);
        g_string_free(pages[i].text, TRUE);
    }
}

void metrics_write_machines(Exposition *out, const Agent *agent, GHashTable *usage)
{
    Pages pages = { .stats = usage };
    for (size_t i = 0; i < G_N_ELEMENTS(status_families); i++)
        pages.status[i] = begin_page(status_families[i].name, status_families[i].help);
    for (size_t i = 0; i < USAGE_COUNT; i++)
        pages.usage[i] = begin_page(usage_families[i].name, usage_families[i].help);
    store_walk(agent->store, KIND_VM, write_machine, &pages);
    append_pages(out, pages.status, G_N_ELEMENTS(pages.status));
    append_pages(out, pages.usage, G_N_ELEMENTS(pages.usage));
}
