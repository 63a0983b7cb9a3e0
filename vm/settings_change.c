/* Determines which changes of settings can be applied to a running VM. */
#include "api/quantity.h"
#include "vm/settings.h"

typedef struct {
    const Settings *running, *desired;
    const Headroom *headroom;
} Comparison;

static gboolean fraction_can_change(const Comparison *comparison)
{
    return !comparison->running->dedicated_cores;
}

static gboolean cores_can_grow(const Comparison *comparison)
{
    unsigned cores = settings_cores(comparison->desired);
    return cores > settings_cores(comparison->running) && cores <= comparison->headroom->cores;
}

/* Linux hotplugs memory in whole blocks, which are larger in a large guest. */
static gboolean memory_can_grow(const Comparison *comparison)
{
    gint64 current_kib = settings_memory_kib(comparison->running);
    gint64 kib = settings_memory_kib(comparison->desired);
    gint64 block_kib = (current_kib < 60 * GIB / KIB ? 128 * MIB : 2 * GIB) / KIB;
    return kib == current_kib ||
           (kib > current_kib && (kib - current_kib) % block_kib == 0 &&
            kib <= comparison->headroom->memory_kib && comparison->headroom->memory_slots);
}

/* Checks that the existing disks keep their order, and that the boot disk stays the same. */
static gboolean disks_are_only_added(const Comparison *comparison)
{
    const BlockDeviceRefList *current = &comparison->running->block_device_refs;
    const BlockDeviceRefList *desired = &comparison->desired->block_device_refs;
    guint matched = 0;
    list_foreach (reference, desired) {
        if (matched < current->len && typed_equal(reference, &current->items[matched]))
            matched++;
        else if (reference == desired->items || reference->boot_order)
            return FALSE;
    }
    return matched == current->len && comparison->headroom->disks;
}

typedef struct {
    const char *path;
    size_t offset;
    const TypeInfo *type;
    gboolean (*is_live)(const Comparison *comparison);
} ComparedField;

#define AT(member) offsetof(Settings, member)

static const ComparedField fields[] = {
    { "cpu.cores", AT(cpu.cores), &integer_type_info, cores_can_grow },
    { "cpu.coreFraction", AT(cpu.core_fraction), &text_type_info, fraction_can_change },
    { "memory.size", AT(memory.size), &text_type_info, memory_can_grow },
    { "blockDeviceRefs", AT(block_device_refs), &block_device_ref_list_type_info,
      disks_are_only_added },
    { "bootloader", AT(bootloader), &bootloader_type_info },
    { "virtualMachineClassName", AT(cpu_model), &cpu_model_type_info },
    { "gpus", AT(gpus), &text_list_type_info },
    { "metadata.annotations", AT(annotations), &text_map_type_info },
};

void settings_change_add_restart(SettingsChange *change, const char *path, json_t *current,
                                 json_t *desired)
{
    if (!change->restart)
        change->restart = g_new0(RestartChangeList, 1);
    const char *operation = !current == !desired ? "replace" : current ? "remove" : "add";
    list_append(change->restart, &(RestartChange){ .path = path,
                                                   .operation = operation,
                                                   .current_value = current,
                                                   .desired_value = desired });
}

static json_t *json_if_set(const TypeInfo *type, gconstpointer value)
{
    return type_is_set(type, value) ? type_to_json(type, value) : NULL;
}

static void compare_field(SettingsChange *change, const Comparison *comparison,
                          const ComparedField *field)
{
    gconstpointer current = (const char *)comparison->running + field->offset;
    gconstpointer desired = (const char *)comparison->desired + field->offset;
    if (type_equal(field->type, current, desired))
        return;
    if (field->is_live && field->is_live(comparison)) {
        if (!change->live)
            change->live = typed_dup(comparison->running);
        type_set(field->type, (char *)change->live + field->offset, desired);
        return;
    }
    g_autoptr(json_t) current_json = json_if_set(field->type, current);
    g_autoptr(json_t) desired_json = json_if_set(field->type, desired);
    settings_change_add_restart(change, field->path, current_json, desired_json);
}

SettingsChange settings_compare(const Settings *running, const Settings *desired,
                                const Headroom *headroom)
{
    SettingsChange change = { 0 };
    if (!typed_is_set(running)) {
        settings_change_add_restart(&change, "spec", NULL, NULL);
        return change;
    }
    Comparison comparison = { running, OR_EMPTY(desired), OR_EMPTY(headroom) };
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        compare_field(&change, &comparison, &fields[i]);
    return change;
}

void settings_change_clear(SettingsChange *change)
{
    typed_free(change->live);
    typed_free(change->restart);
    *change = (SettingsChange){ 0 };
}

char *settings_change_paths(const SettingsChange *change)
{
    g_auto(TextList) paths = { 0 };
    list_foreach (entry, OR_EMPTY(change->restart))
        texts_add(&paths, entry->path);
    return texts_join(&paths, ", ");
}
