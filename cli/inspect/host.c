/* Builds the report on the host. */
#include "agent/host/resources.h"
#include "cli/inspect/checks.h"
#include "cli/inspect/inspect.h"
#include "cli/inspect/redact.h"
#include "cli/inspect/verdict.h"

static json_t *describe_capacity(const Snapshot *snapshot)
{
    static const char *const fields[] = { "capacity", "allocatable", "allocated", "free" };
    g_autoptr(GPtrArray) hosts = inspect_snapshot_list(snapshot, KIND_HOST);
    json_t *status = hosts->len ? json_at(hosts->pdata[0], "status") : NULL;
    json_t *described = json_object();
    if (json_at(status, "capacity")) {
        for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
            json_put(described, fields[i], json_deep_copy(json_at(status, fields[i])));
        return described;
    }
    ResourceList capacity = resources_of_host(snapshot->config);
    json_put(described, "capacity", resources_to_json(capacity, capacity));
    json_put(described, "allocatable",
             resources_to_json(resources_allocatable(capacity, snapshot->config), capacity));
    return described;
}

static json_t *count_machines(const Snapshot *snapshot)
{
    g_autoptr(GPtrArray) machines = inspect_snapshot_list(snapshot, KIND_VM);
    json_t *by_phase = json_object();
    for (guint i = 0; i < machines->len; i++) {
        const char *phase = json_text_at(machines->pdata[i], "status.phase");
        if (phase)
            json_put(by_phase, phase, json_integer(json_integer_at(by_phase, phase) + 1));
    }
    return by_phase;
}

static json_t *list_unhealthy(const Snapshot *snapshot)
{
    json_t *items = json_array();
    for (const Kind *kind = kinds; kind < kinds + KIND_COUNT; kind++) {
        g_autoptr(GPtrArray) objects = inspect_snapshot_list(snapshot, kind->id);
        for (guint i = 0; i < objects->len; i++) {
            const json_t *object = objects->pdata[i];
            g_autoptr(json_t) verdict = verdict_of(snapshot, object);
            if (!json_text_is(verdict, "health", HEALTH_BAD))
                continue;
            json_t *item = json_pack("{s:s, s:s*, s:s}", "kind", kind->name, "namespace",
                                     object_namespace(object), "name", object_name(object));
            json_t *owner = json_array_get(json_at(object, "metadata.ownerReferences"), 0);
            json_object_update(item, verdict);
            if (json_text_is(owner, "kind", kinds[KIND_INSTANCE].name))
                json_put_text(item, "instance", json_text_at(owner, "name"));
            json_array_append_new(items, item);
        }
    }
    return items;
}

json_t *inspect_host_report(const Snapshot *snapshot)
{
    json_t *checks = checks_run(snapshot), *check;
    gboolean passed = TRUE;
    size_t i;
    json_array_foreach (checks, i, check)
        passed &= !json_text_is(check, "status", "failed");
    GpuView view = { snapshot->scan->inventory, snapshot->gpu_uses };
    json_t *report =
        json_pack("{s:s, s:s, s:b, s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "host", g_get_host_name(),
                  "version", DVPNODE_VERSION, "passed", passed, "checks", checks, "caveats",
                  verdict_caveats(snapshot), "resources", describe_capacity(snapshot), "machines",
                  count_machines(snapshot), "gpus", inspect_gpus_list(view), "storage",
                  inspect_storage_summary(snapshot->config, snapshot->objects), "attention",
                  list_unhealthy(snapshot));
    if (snapshot->objects_error) {
        json_object_set_new(report, "machines", json_null());
        json_object_set_new(report, "attention", json_null());
    }
    redact_texts(report, redact_urls);
    return report;
}
