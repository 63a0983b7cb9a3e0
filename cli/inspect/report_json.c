/* Converts the reports to JSON. Generated types leave out absent fields, and some are null here. */
#include "cli/inspect/inspect.h"

static void add_nulls(json_t *items, const char *key)
{
    size_t i;
    json_t *item;
    json_array_foreach (items, i, item)
        json_object_update_missing_new(item, json_pack("{s:n}", key));
}

json_t *inspect_gpus_json(const GpuReport *report)
{
    json_t *json = typed_to_json(report), *functions;
    const char *key;
    json_object_foreach (json, key, functions) {
        add_nulls(functions, "iommuGroup");
        add_nulls(functions, "driver");
    }
    return json;
}

json_t *inspect_host_json(const HostReport *report)
{
    json_t *json = typed_to_json(report);
    json_put(json, "gpus", inspect_gpus_json(&report->gpus));
    if (!report->has_attention)
        json_put(json, "attention", json_null());
    return json;
}

json_t *inspect_object_json(const ObjectReport *report)
{
    json_t *json = typed_to_json(report);
    if (!report->cause.name)
        json_put(json, "cause", json_null());
    add_nulls(json_at(json, "comparison"), "actual");
    return json;
}
