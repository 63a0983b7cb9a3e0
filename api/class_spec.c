#include "api/class_spec.h"

#include "api/quantity.h"
#include "api/sizing.h"
#include "api/validate.h"

json_t *class_spec_of(const json_t *class)
{
    json_t *spec = json_deep_copy(json_at(class, "spec"));
    g_autoptr(GPtrArray) names = object_gpu_class_names(json_at(class, "spec.virtualMachine.gpus"));
    json_put(spec, "virtualMachine.gpus", NULL);
    for (guint i = 0; i < names->len; i++)
        json_array_append_new(json_ensure_array(spec, "virtualMachine.gpus"),
                              json_pack("{s:s}", "gpuClassName", names->pdata[i]));
    return spec;
}

json_t *class_spec_light_update(const json_t *old_spec, const json_t *new_spec)
{
    static const char *const light_fields[] = {
        "additionalLabels",  "additionalAnnotations", "runPolicy",    "liveMigrationPolicy",
        "priorityClassName", "tolerations",           "nodeSelector",
    };

    json_t *spec = json_deep_copy(old_spec), *machine = json_at(spec, "virtualMachine");
    json_t *had = json_at(old_spec, "virtualMachine"),
           *wanted = json_at(new_spec, "virtualMachine");
    for (size_t i = 0; i < G_N_ELEMENTS(light_fields); i++)
        json_put(machine, light_fields[i], json_deep_copy(json_at(wanted, light_fields[i])));

    if (sizing_annotations_differ(had, wanted, "additionalAnnotations"))
        json_put(machine, "additionalAnnotations",
                 json_deep_copy(json_at(had, "additionalAnnotations")));
    return spec;
}

/* Sizes become numbers, and what is empty goes. */
static void spell_plainly(json_t *value)
{
    size_t i;
    const char *key;
    json_t *child;
    void *next;
    json_array_foreach (value, i, child)
        spell_plainly(child);
    json_object_foreach_safe (value, next, key, child) {
        spell_plainly(child);
        if (g_str_equal(key, "size"))
            json_object_set_new(value, key, json_integer(quantity_bytes(json_string_value(child))));
        else if (!json_is_number(child) && !json_string_length(child) && !json_array_size(child) &&
                 !json_object_size(child))
            json_object_del(value, key);
    }
}

gboolean class_spec_is_light(const json_t *old_spec, const json_t *new_spec)
{
    g_autoptr(json_t) light = class_spec_light_update(old_spec, new_spec);
    g_autoptr(json_t) whole = json_deep_copy(new_spec);
    spell_plainly(light);
    spell_plainly(whole);
    return json_same(light, whole);
}

char *class_spec_obstacle(const json_t *class)
{
    g_autoptr(json_t) copy = json_deep_copy(class);
    g_autoptr(Problems) problems = problems_new();
    validate_object(copy, problems);
    return problems_reach(problems, SEVERITY_UNAVAILABLE)
               ? problems_join(problems, SEVERITY_UNAVAILABLE)
               : NULL;
}
