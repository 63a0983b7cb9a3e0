/* Determines which changes of settings can be applied to a running VM. */
#include "api/quantity.h"
#include "vm/settings.h"

typedef struct {
    const json_t *running, *desired;
    Headroom headroom;
} Comparison;

static gboolean fraction_can_change(const Comparison *comparison)
{
    return !json_at(comparison->running, "dedicatedCores");
}

static gboolean cores_can_grow(const Comparison *comparison)
{
    unsigned cores = settings_cores(comparison->desired);
    return cores > settings_cores(comparison->running) && cores <= comparison->headroom.cores;
}

/* Linux hotplugs memory in whole blocks, which are larger in a large guest. */
static gboolean memory_can_grow(const Comparison *comparison)
{
    gint64 current_kib = settings_memory_kib(comparison->running);
    gint64 kib = settings_memory_kib(comparison->desired);
    gint64 block_kib = (current_kib < 60 * GIB / KIB ? 128 * MIB : 2 * GIB) / KIB;
    return kib == current_kib ||
           (kib > current_kib && (kib - current_kib) % block_kib == 0 &&
            kib <= comparison->headroom.memory_kib && comparison->headroom.memory_slots);
}

/* Checks that the existing disks keep their order, and that the boot disk stays the same. */
static gboolean disks_are_only_added(const Comparison *comparison)
{
    json_t *current = json_at(comparison->running, "blockDeviceRefs"), *reference;
    size_t i, matched = 0;
    json_array_foreach (json_at(comparison->desired, "blockDeviceRefs"), i, reference) {
        if (json_same(reference, json_array_get(current, matched)))
            matched++;
        else if (i == 0 || json_at(reference, "bootOrder"))
            return FALSE;
    }
    return matched == json_array_size(current) && comparison->headroom.can_hotplug_disks;
}

static const struct {
    const char *key;
    const char *path;
    gboolean (*is_live)(const Comparison *comparison);
} fields[] = {
    { "cpu.cores", "cpu.cores", cores_can_grow },
    { "cpu.coreFraction", "cpu.coreFraction", fraction_can_change },
    { "memory.size", "memory.size", memory_can_grow },
    { "blockDeviceRefs", "blockDeviceRefs", disks_are_only_added },
    { "bootloader", "bootloader" },
    { "cpuModel", "virtualMachineClassName" },
    { "gpus", "gpus" },
    { "annotations", "metadata.annotations" },
};

void settings_change_add_restart(SettingsChange *change, const char *path, json_t *current,
                                 json_t *desired)
{
    if (!change->restart)
        change->restart = json_array();
    json_array_append_new(change->restart, json_pack("{s:s, s:s, s:O*, s:O*}", "operation",
                                                     !current == !desired ? "replace"
                                                     : current            ? "remove"
                                                                          : "add",
                                                     "path", path, "currentValue", current,
                                                     "desiredValue", desired));
}

SettingsChange settings_compare(const json_t *running, const json_t *desired, Headroom headroom)
{
    SettingsChange change = { 0 };
    if (!running)
        settings_change_add_restart(&change, "spec", NULL, NULL);

    for (size_t i = 0; running && i < G_N_ELEMENTS(fields); i++) {
        json_t *current = json_at(running, fields[i].key), *value = json_at(desired, fields[i].key);
        if (json_same(current, value))
            continue;
        if (!fields[i].is_live || !fields[i].is_live(&(Comparison){ running, desired, headroom })) {
            settings_change_add_restart(&change, fields[i].path, current, value);
            continue;
        }
        if (!change.live)
            change.live = json_deep_copy(running);
        json_put(change.live, fields[i].key, json_deep_copy(value));
    }
    return change;
}

void settings_change_clear(SettingsChange *change)
{
    g_clear_pointer(&change->live, json_release);
    g_clear_pointer(&change->restart, json_release);
}

char *settings_change_paths(const SettingsChange *change)
{
    g_autoptr(json_t) paths = json_array();
    size_t i;
    json_t *entry;
    json_array_foreach (change->restart, i, entry)
        json_array_append(paths, json_at(entry, "path"));
    return json_join_texts(paths, ", ");
}
