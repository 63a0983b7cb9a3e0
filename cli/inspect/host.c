/* Builds the report on the host. */
#include "agent/host/resources.h"
#include "api/status.h"
#include "cli/inspect/checks.h"
#include "cli/inspect/inspect.h"
#include "cli/inspect/redact.h"
#include "cli/inspect/verdict.h"

static void describe_resources(HostReportResources *resources, const Snapshot *snapshot)
{
    const HostStatus *status = &inspect_snapshot_host(snapshot)->status;
    if (status->capacity.len) {
        typed_set(&resources->capacity, &status->capacity);
        typed_set(&resources->allocatable, &status->allocatable);
        typed_set(&resources->allocated, &status->allocated);
        typed_set(&resources->free, &status->free);
        return;
    }
    ResourceList capacity = resources_of_host(snapshot->config);
    resources_to_map(&resources->capacity, capacity, capacity);
    resources_to_map(&resources->allocatable, resources_allocatable(capacity, snapshot->config),
                     capacity);
}

static json_t *count_machines(const Snapshot *snapshot)
{
    g_autoptr(GPtrArray) machines = inspect_snapshot_list(snapshot, KIND_VM);
    json_t *by_phase = json_object();
    for (guint i = 0; i < machines->len; i++) {
        const char *phase = status_phase_name(machines->pdata[i]);
        if (phase)
            json_put(by_phase, phase, json_integer(json_integer_at(by_phase, phase) + 1));
    }
    return by_phase;
}

static void add_unhealthy(VerdictList *items, const Snapshot *snapshot)
{
    for (const Kind *kind = kinds; kind < kinds + KIND_COUNT; kind++) {
        g_autoptr(GPtrArray) objects = inspect_snapshot_list(snapshot, kind->id);
        for (guint i = 0; i < objects->len; i++) {
            const Object *object = objects->pdata[i];
            g_autoptr(Verdict) verdict = verdict_of(snapshot, object);
            if (verdict->health != HEALTH_BAD)
                continue;
            verdict_set_subject(verdict, kind->name, object_namespace(object), object_name(object));
            const OwnerReferenceList *owners = &object->metadata.owner_references;
            if (owners->len && kind_by_name(owners->items[0].kind) == &kinds[KIND_INSTANCE])
                text_set(&verdict->instance, owners->items[0].name);
            list_append(items, verdict);
        }
    }
}

HostReport *inspect_host_report(const Snapshot *snapshot)
{
    g_autoptr(HostCheckList) checks = checks_run(snapshot);
    g_autoptr(json_t) machines = snapshot->objects_error ? json_null() : count_machines(snapshot);
    g_autoptr(GpuReport) gpus =
        inspect_gpus_report((GpuView){ snapshot->scan->inventory, snapshot->gpu_uses });
    g_autoptr(StorageReport) storage = inspect_storage_summary(snapshot->config, snapshot->objects);
    HostReport *report = typed_dup(&(HostReport){
        .host = g_get_host_name(),
        .version = DVPNODE_VERSION,
        .passed = TRUE,
        .checks = *checks,
        .machines = machines,
        .gpus = *gpus,
        .storage = *storage,
        .has_attention = !snapshot->objects_error,
    });
    list_foreach (check, checks)
        report->passed &= check->status != CHECK_RESULT_FAILED;
    verdict_add_caveats(&report->caveats, snapshot);
    describe_resources(&report->resources, snapshot);
    if (report->has_attention)
        add_unhealthy(&report->attention, snapshot);
    redact_report(report);
    return report;
}
