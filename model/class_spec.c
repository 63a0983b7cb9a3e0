#include "model/class_spec.h"

#include "api/quantity.h"
#include "base/text.h"
#include "model/sizing.h"
#include "model/validate.h"

GPtrArray *gpu_class_names(const GpuRefList *gpus)
{
    GPtrArray *names = g_ptr_array_new();
    list_foreach (gpu, gpus)
        if (gpu->gpu_class_name)
            g_ptr_array_add(names, (gpointer)gpu->gpu_class_name);
    g_ptr_array_sort(names, text_compare_items);
    return names;
}

InstanceClassSpec *class_spec_of(const InstanceClass *class)
{
    if (!class)
        return NULL;
    InstanceClassSpec *spec = typed_dup(&class->spec);
    g_autoptr(GPtrArray) names = gpu_class_names(&class->spec.virtual_machine.gpus);
    typed_drop(&spec->virtual_machine, gpus);
    for (guint i = 0; i < names->len; i++)
        list_append(&spec->virtual_machine.gpus, &(GpuRef){ .gpu_class_name = names->pdata[i] });
    return spec;
}

InstanceClassSpec *class_spec_policy_update(const InstanceClassSpec *old_spec,
                                            const InstanceClassSpec *new_spec)
{
    InstanceClassSpec *spec = typed_dup(old_spec);
    VmTemplate *to = &spec->virtual_machine;
    const VmTemplate *from = &new_spec->virtual_machine;
    typed_set(&to->additional_labels, &from->additional_labels);
    if (!sizing_annotations_differ(&to->additional_annotations, &from->additional_annotations))
        typed_set(&to->additional_annotations, &from->additional_annotations);
    to->run_policy = from->run_policy;
    to->live_migration_policy = from->live_migration_policy;
    text_set(&to->priority_class_name, from->priority_class_name);
    typed_set(&to->tolerations, &from->tolerations);
    typed_set(&to->node_selector, &from->node_selector);
    return spec;
}

static void add_disk(GArray *disks, const DiskTemplate *entry, const char *suffix,
                     const char *field)
{
    ClassDisk disk = { .entry = entry };
    g_strlcpy(disk.suffix, suffix, sizeof disk.suffix);
    g_strlcpy(disk.field, field, sizeof disk.field);
    g_array_append_val(disks, disk);
}

GArray *class_spec_disks(const InstanceClassSpec *spec)
{
    GArray *disks = g_array_new(FALSE, FALSE, sizeof(ClassDisk));
    spec = OR_EMPTY(spec);
    if (typed_is_set(&spec->root_disk))
        add_disk(disks, &spec->root_disk, "boot", "spec.rootDisk");
    if (typed_is_set(&spec->etcd_disk))
        add_disk(disks, &spec->etcd_disk, ETCD_DISK_SUFFIX, "spec.etcdDisk");
    for (guint i = 0; i < spec->additional_disks.len; i++) {
        g_autofree char *suffix = g_strdup_printf("additional-disk-%u", i);
        g_autofree char *field = g_strdup_printf("spec.additionalDisks[%u]", i);
        add_disk(disks, &spec->additional_disks.items[i], suffix, field);
    }
    return disks;
}

gint64 class_disk_bytes(const DiskTemplate *entry)
{
    return quantity_round_up(quantity_bytes(entry->size), MIB);
}

const char *class_disk_storage_class(const DiskTemplate *entry, const char *default_storage_class)
{
    return text_is_empty(entry->storage_class) ? default_storage_class : entry->storage_class;
}

/* Makes equivalent specs equal. */
static void resolve_defaults(InstanceClassSpec *spec, const char *default_storage_class)
{
    g_autoptr(GArray) disks = class_spec_disks(spec);
    for (guint i = 0; i < disks->len; i++) {
        DiskTemplate *entry = (DiskTemplate *)g_array_index(disks, ClassDisk, i).entry;
        text_take(&entry->size, quantity_format(class_disk_bytes(entry)));
        text_set(&entry->storage_class, class_disk_storage_class(entry, default_storage_class));
    }
    MemorySpec *memory = &spec->virtual_machine.memory;
    text_take(&memory->size, quantity_format(quantity_bytes(memory->size)));
}

gboolean class_spec_differs_only_in_policy(const InstanceClassSpec *old_spec,
                                           const InstanceClassSpec *new_spec,
                                           const char *default_storage_class)
{
    g_autoptr(InstanceClassSpec) policy_only = class_spec_policy_update(old_spec, new_spec);
    g_autoptr(InstanceClassSpec) full = typed_dup(new_spec);
    resolve_defaults(policy_only, default_storage_class);
    resolve_defaults(full, default_storage_class);
    return typed_equal(policy_only, full);
}

char *class_spec_ambiguity(const InstanceClassSpec *old_spec, const InstanceClassSpec *new_spec,
                           const char *default_storage_class)
{
    const DiskTemplateList *old_disks = &OR_EMPTY(old_spec)->additional_disks;
    const DiskTemplateList *new_disks = &OR_EMPTY(new_spec)->additional_disks;
    for (guint i = 0; new_disks->len < old_disks->len && i < new_disks->len; i++) {
        const DiskTemplate *before = &old_disks->items[i], *after = &new_disks->items[i];
        if (class_disk_bytes(before) != class_disk_bytes(after) ||
            g_strcmp0(class_disk_storage_class(before, default_storage_class),
                      class_disk_storage_class(after, default_storage_class)) != 0)
            return g_strdup_printf(
                "the list of additional disks goes from %u entries to %u, and entry %u changes "
                "too, which is ambiguous: disks are identified by their position, so only the last "
                "ones can be dropped. Do it in two steps: first remove entries from the end and "
                "leave the others as they are, then change the others",
                old_disks->len, new_disks->len, i);
    }
    return NULL;
}

char *class_spec_blocker(const InstanceClass *class)
{
    g_autoptr(json_t) copy = object_to_json(class);
    g_autoptr(Problems) problems = problems_new();
    object_unref(validate_object(copy, problems));
    return problems_have_severity(problems, SEVERITY_UNSUPPORTED)
               ? problems_join(problems, SEVERITY_UNSUPPORTED)
               : NULL;
}
