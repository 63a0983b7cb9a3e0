#include "vm/settings.h"

#include "api/cpu.h"
#include "api/fraction.h"
#include "api/object.h"
#include "api/quantity.h"
#include "api/sizing.h"

static json_t *digest_of(const json_t *value)
{
    g_autofree char *hash = value ? json_digest(value) : NULL;
    return hash ? json_sprintf("sha256:%.16s", hash) : NULL;
}

static json_t *cpu_model_of(const json_t *vm_class)
{
    const char *type = json_text_at(vm_class, "spec.cpu.type");
    json_t *model = json_pack("{s:s}", "type", type ? type : "Host");
    if (json_text_is(model, "type", "Model"))
        json_put_text(model, "model", json_text_at(vm_class, "spec.cpu.model"));
    if (json_text_is(model, "type", "Features"))
        json_put(model, "features", json_deep_copy(json_at(vm_class, "spec.cpu.features")));
    if (json_text_is(model, "type", "Discovery"))
        json_put(model, "features",
                 json_deep_copy(json_at(vm_class, "status.cpuFeatures.enabled")));
    return model;
}

json_t *settings_of(const json_t *vm, const json_t *vm_class, unsigned auto_percent)
{
    MachineSize size = sizing_read(vm, vm_class);
    FractionSteps steps = fraction_steps(size.policy);
    unsigned percent = size.percent   ? size.percent
                       : auto_percent ? auto_percent
                                      : fraction_start(&steps);

    json_t *settings = json_pack("{s:{s:i, s:o}, s:o}", "cpu", "cores", size.cores, "coreFraction",
                                 json_sprintf("%u%%", percent), "cpuModel", cpu_model_of(vm_class));
    json_put_text(settings, "memory.size", json_text_at(vm, "spec.memory.size"));
    json_put_text(settings, "bootloader", json_text_at(vm, "spec.bootloader"));
    json_put(settings, "blockDeviceRefs", json_deep_copy(json_at(vm, "spec.blockDeviceRefs")));
    json_put(settings, "provisioning", digest_of(json_at(vm, "spec.provisioning")));
    json_put(settings, "dedicatedCores", size.dedicated ? json_true() : NULL);
    json_put_text(settings, "hugepages", size.hugepages);
    json_put(settings, "annotations", sizing_pick_annotations(vm, "metadata.annotations"));

    g_autoptr(GPtrArray) gpus = object_gpu_class_names(json_at(vm, "spec.gpus"));
    for (guint i = 0; i < gpus->len; i++)
        json_array_append_new(json_ensure_array(settings, "gpus"), json_string(gpus->pdata[i]));
    return settings;
}

gint64 settings_memory_kib(const json_t *settings)
{
    return quantity_round_up(quantity_bytes(json_text_at(settings, "memory.size")), KIB) / KIB;
}

unsigned settings_cores(const json_t *settings)
{
    return (unsigned)json_integer_at(settings, "cpu.cores");
}

unsigned settings_millicpu(const json_t *settings)
{
    return cpu_guaranteed_millicpu(settings_cores(settings),
                                   json_text_at(settings, "cpu.coreFraction"));
}

Headroom headroom_read(const json_t *record)
{
    return (Headroom){
        (unsigned)json_integer_at(record, "cores"),
        json_integer_at(record, "memoryKiB"),
        (unsigned)json_integer_at(record, "memorySlots"),
        json_is_true(json_at(record, "disks")),
    };
}

json_t *headroom_record(Headroom headroom)
{
    return json_pack("{s:i, s:I, s:i, s:b}", "cores", headroom.cores, "memoryKiB",
                     (json_int_t)headroom.memory_kib, "memorySlots", headroom.memory_slots, "disks",
                     headroom.takes_disks);
}

typedef struct {
    const json_t *running, *wanted;
    Headroom headroom;
} Comparison;

static gboolean fraction_can_change(const Comparison *comparison)
{
    return !json_at(comparison->running, "dedicatedCores");
}

static gboolean cores_can_grow(const Comparison *comparison)
{
    unsigned cores = settings_cores(comparison->wanted);
    return cores > settings_cores(comparison->running) && cores <= comparison->headroom.cores;
}

/* Linux takes memory in whole blocks, which are larger in a large guest. */
static gboolean memory_can_grow(const Comparison *comparison)
{
    gint64 had_kib = settings_memory_kib(comparison->running);
    gint64 kib = settings_memory_kib(comparison->wanted);
    gint64 block_kib = (had_kib < 60 * GIB / KIB ? 128 * MIB : 2 * GIB) / KIB;
    return kib == had_kib ||
           (kib > had_kib && (kib - had_kib) % block_kib == 0 &&
            kib <= comparison->headroom.memory_kib && comparison->headroom.memory_slots);
}

/* The guest keeps its disks in their order, and its next boot is from the same one. */
static gboolean disks_are_only_added(const Comparison *comparison)
{
    json_t *had = json_at(comparison->running, "blockDeviceRefs"), *reference;
    size_t i, kept = 0;
    json_array_foreach (json_at(comparison->wanted, "blockDeviceRefs"), i, reference) {
        if (json_same(reference, json_array_get(had, kept)))
            kept++;
        else if (i == 0 || json_at(reference, "bootOrder"))
            return FALSE;
    }
    return kept == json_array_size(had) && comparison->headroom.takes_disks;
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
    { "provisioning", "provisioning" },
    { "annotations", "metadata.annotations" },
};

static void add_restart(SettingsChange *change, const char *path, json_t *had, json_t *wanted)
{
    if (!change->restart)
        change->restart = json_array();
    json_array_append_new(change->restart,
                          json_pack("{s:s, s:s, s:O*, s:O*}", "operation",
                                    !had == !wanted ? "replace"
                                    : had           ? "remove"
                                                    : "add",
                                    "path", path, "currentValue", had, "desiredValue", wanted));
}

SettingsChange settings_compare(const json_t *running, const json_t *wanted, Headroom headroom)
{
    SettingsChange change = { 0 };
    if (!running)
        add_restart(&change, "spec", NULL, NULL);

    for (size_t i = 0; running && i < G_N_ELEMENTS(fields); i++) {
        json_t *had = json_at(running, fields[i].key), *value = json_at(wanted, fields[i].key);
        if (json_same(had, value))
            continue;
        if (!fields[i].is_live || !fields[i].is_live(&(Comparison){ running, wanted, headroom })) {
            add_restart(&change, fields[i].path, had, value);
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
