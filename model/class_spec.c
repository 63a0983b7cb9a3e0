#include "model/class_spec.h"

#include "api/quantity.h"
#include "base/text.h"
#include "model/sizing.h"
#include "model/validate.h"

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

json_t *class_spec_policy_update(const json_t *old_spec, const json_t *new_spec)
{
    static const char *const policy_fields[] = {
        "additionalLabels",  "additionalAnnotations", "runPolicy",    "liveMigrationPolicy",
        "priorityClassName", "tolerations",           "nodeSelector",
    };

    json_t *spec = json_deep_copy(old_spec), *machine = json_at(spec, "virtualMachine");
    json_t *old_machine = json_at(old_spec, "virtualMachine"),
           *new_machine = json_at(new_spec, "virtualMachine");
    for (size_t i = 0; i < G_N_ELEMENTS(policy_fields); i++)
        json_put(machine, policy_fields[i], json_deep_copy(json_at(new_machine, policy_fields[i])));

    if (sizing_annotations_differ(old_machine, new_machine, "additionalAnnotations"))
        json_put(machine, "additionalAnnotations",
                 json_deep_copy(json_at(old_machine, "additionalAnnotations")));
    return spec;
}

/* Converts sizes to numbers and removes empty values, so that equivalent specs compare equal. */
static void normalize(json_t *value)
{
    size_t i;
    const char *key;
    json_t *child;
    void *next;
    json_array_foreach (value, i, child)
        normalize(child);
    json_object_foreach_safe (value, next, key, child) {
        normalize(child);
        if (g_str_equal(key, "size"))
            json_object_set_new(value, key, json_integer(quantity_bytes(json_string_value(child))));
        else if (!json_is_number(child) && !json_string_length(child) && !json_array_size(child) &&
                 !json_object_size(child))
            json_object_del(value, key);
    }
}

static void add_disk(GArray *disks, json_t *entry, const char *suffix, const char *field)
{
    ClassDisk disk = { .entry = entry };
    g_strlcpy(disk.suffix, suffix, sizeof disk.suffix);
    g_strlcpy(disk.field, field, sizeof disk.field);
    if (entry)
        g_array_append_val(disks, disk);
}

GArray *class_spec_disks(const json_t *spec)
{
    GArray *disks = g_array_new(FALSE, FALSE, sizeof(ClassDisk));
    add_disk(disks, json_at(spec, "rootDisk"), "boot", "spec.rootDisk");
    add_disk(disks, json_at(spec, "etcdDisk"), ETCD_DISK_SUFFIX, "spec.etcdDisk");
    size_t i;
    json_t *entry;
    json_array_foreach (json_at(spec, "additionalDisks"), i, entry) {
        g_autofree char *suffix = g_strdup_printf("additional-disk-%zu", i);
        g_autofree char *field = g_strdup_printf("spec.additionalDisks[%zu]", i);
        add_disk(disks, entry, suffix, field);
    }
    return disks;
}

gint64 class_disk_bytes(const json_t *entry)
{
    return quantity_round_up(quantity_bytes(json_text_at(entry, "size")), MIB);
}

const char *class_disk_storage_class(const json_t *entry, const char *default_storage_class)
{
    const char *name = json_text_at(entry, "storageClass");
    return text_is_empty(name) ? default_storage_class : name;
}

static void resolve_defaults(json_t *spec, const char *default_storage_class)
{
    g_autoptr(GArray) disks = class_spec_disks(spec);
    for (guint i = 0; i < disks->len; i++) {
        json_t *entry = g_array_index(disks, ClassDisk, i).entry;
        g_autofree char *size = quantity_format(class_disk_bytes(entry));
        json_put_text(entry, "size", size);
        json_put_text(entry, "storageClass",
                      class_disk_storage_class(entry, default_storage_class));
    }
    normalize(spec);
}

gboolean class_spec_differs_only_in_policy(const json_t *old_spec, const json_t *new_spec,
                                           const char *default_storage_class)
{
    g_autoptr(json_t) policy_only = class_spec_policy_update(old_spec, new_spec);
    g_autoptr(json_t) full = json_deep_copy(new_spec);
    resolve_defaults(policy_only, default_storage_class);
    resolve_defaults(full, default_storage_class);
    return json_same(policy_only, full);
}

char *class_spec_ambiguity(const json_t *old_spec, const json_t *new_spec,
                           const char *default_storage_class)
{
    json_t *old_disks = json_at(old_spec, "additionalDisks"),
           *new_disks = json_at(new_spec, "additionalDisks");
    for (size_t i = 0;
         json_array_size(new_disks) < json_array_size(old_disks) && i < json_array_size(new_disks);
         i++) {
        json_t *before = json_array_get(old_disks, i), *after = json_array_get(new_disks, i);
        if (class_disk_bytes(before) != class_disk_bytes(after) ||
            g_strcmp0(class_disk_storage_class(before, default_storage_class),
                      class_disk_storage_class(after, default_storage_class)) != 0)
            return g_strdup_printf(
                "the list of additional disks goes from %zu entries to %zu, and entry %zu changes "
                "too, which is ambiguous: disks are identified by their position, so only the last "
                "ones can be dropped. Do it in two steps: first remove entries from the end and "
                "leave the others as they are, then change the others",
                json_array_size(old_disks), json_array_size(new_disks), i);
    }
    return NULL;
}

char *class_spec_blocker(const json_t *class)
{
    g_autoptr(json_t) copy = json_deep_copy(class);
    g_autoptr(Problems) problems = problems_new();
    validate_object(copy, problems);
    return problems_have_severity(problems, SEVERITY_UNSUPPORTED)
               ? problems_join(problems, SEVERITY_UNSUPPORTED)
               : NULL;
}
