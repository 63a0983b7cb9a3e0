#include "model/sizing.h"

#include "api/object.h"
#include "api/quantity.h"
#include "base/text.h"
#include "model/fraction.h"

/* Allows min, min + step and so on, and always max. A `max` of 0 means no limit and no steps. */
typedef struct {
    gint64 min, max, step;
} Range;

typedef struct {
    const char *class_name;
    MachineSize size;
    Severity severity;
    Problems *problems;
    unsigned violated;
} SizingCheck;

static Range core_range(const json_t *policy)
{
    return (Range){ json_integer_at(policy, "cores.min"), json_integer_at(policy, "cores.max"),
                    json_integer_at(policy, "cores.step") };
}

static Range memory_range(const json_t *policy, const char *path)
{
    json_t *range = json_at(policy, path);
    return (Range){ quantity_bytes(json_text_at(range, "min")),
                    quantity_bytes(json_text_at(range, "max")),
                    quantity_bytes(json_text_at(policy, "memory.step")) };
}

static gboolean range_contains(Range range, gint64 value)
{
    return value >= range.min && (!range.max || value <= range.max);
}

/* Returns the allowed value nearest to `value`, preferring the larger on a tie. */
static gint64 range_nearest(Range range, gint64 value)
{
    if (!range_contains(range, value))
        return value < range.min ? range.min : range.max;
    if (!range.max || range.step <= 0 || value == range.max)
        return value;
    gint64 below = value - (value - range.min) % range.step;
    gint64 above = below + MIN(range.step, range.max - below);
    return below && value - below < above - value ? below : above;
}

static gboolean is_instance_class(const json_t *object)
{
    return json_text_is(object, "kind", kinds[KIND_INSTANCE_CLASS].name);
}

static const char *machine_path(const json_t *object)
{
    return is_instance_class(object) ? "spec.virtualMachine" : "spec";
}

const char *sizing_class_name(const json_t *object)
{
    return json_text_at(json_at(object, machine_path(object)), "virtualMachineClassName");
}

static const char *read_annotation(const json_t *object, const json_t *vm_class, const char *key)
{
    const char *path = is_instance_class(object) ? "spec.virtualMachine.additionalAnnotations"
                                                 : "metadata.annotations";
    const char *own = json_string_value(json_object_get(json_at(object, path), key));
    return own ? own : object_annotation(vm_class, key);
}

static gboolean allows_dedicated(const json_t *policy, gboolean dedicated)
{
    json_t *allowed = json_at(policy, "dedicatedCores"), *value;
    size_t i;
    json_array_foreach (allowed, i, value)
        if (json_is_true(value) == dedicated)
            return TRUE;
    return !json_array_size(allowed);
}

MachineSize sizing_read(const json_t *object, const json_t *vm_class)
{
    json_t *machine = json_at(object, machine_path(object)), *policy;
    MachineSize size = {
        .path = machine_path(object),
        .cores = (unsigned)json_integer_at(machine, "cpu.cores"),
        .memory_bytes = quantity_bytes(json_text_at(machine, "memory.size")),
    };
    size_t i;
    json_array_foreach (json_at(vm_class, "spec.sizingPolicies"), i, policy)
        if (!size.policy && range_contains(core_range(policy), size.cores))
            size.policy = policy;

    const char *fraction = json_text_at(machine, "cpu.coreFraction");
    gint64 default_percent = json_integer_at(size.policy, "defaultCoreFraction");
    size.percent = (unsigned)(fraction          ? text_number_after(fraction, "")
                              : default_percent ? default_percent
                                                : 100);

    const char *dedicated = read_annotation(object, vm_class, DEDICATED_ANNOTATION);
    const char *hugepages = read_annotation(object, vm_class, HUGEPAGES_ANNOTATION);
    size.dedicated = dedicated ? text_is_true(dedicated) : !allows_dedicated(size.policy, FALSE);
    size.hugepages = text_is_false(hugepages) ? NULL : hugepages;
    return size;
}

G_GNUC_PRINTF(4, 5)
static void add_violation(SizingCheck *check, SizingRule rule, const char *field,
                          const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    g_autofree char *path = g_strconcat(check->size.path, ".", field, NULL);
    problems_add(check->problems, check->severity, path, "%s", message);
    check->violated |= rule;
}

static void check_cores(SizingCheck *check, const json_t *policies)
{
    gint64 cores = check->size.cores, nearest = 0;
    size_t i;
    json_t *policy;
    json_array_foreach (policies, i, policy) {
        gint64 candidate = range_nearest(core_range(policy), cores);
        if ((!check->size.policy || policy == check->size.policy) &&
            (!nearest || ABS(candidate - cores) <= ABS(nearest - cores)))
            nearest = candidate;
    }
    if (nearest && nearest != cores)
        add_violation(
            check, check->size.policy ? SIZING_CORES_STEP : SIZING_NO_POLICY, "cpu.cores",
            "the VirtualMachineClass %s does not allow %d cores; the nearest allowed is %d",
            check->class_name, (int)cores, (int)nearest);
}

/* Returns 0 if the policy allows any fraction. */
static int nearest_fraction(const json_t *policy, int percent)
{
    int nearest = 0;
    size_t i;
    json_t *fraction;
    json_array_foreach (json_at(policy, "coreFractions"), i, fraction)
        if (!nearest || ABS(json_integer_value(fraction) - percent) <= ABS(nearest - percent))
            nearest = (int)json_integer_value(fraction);
    return nearest;
}

static void check_fraction(SizingCheck *check)
{
    const MachineSize *size = &check->size;
    int nearest = nearest_fraction(size->policy, (int)size->percent);
    if (!size->percent && fraction_steps(size->policy).count < 2)
        add_violation(
            check, SIZING_FRACTION, "cpu.coreFraction",
            "Auto needs two fractions below 100%% to move between, and the VirtualMachineClass "
            "%s has fewer for %u cores; the nearest allowed is %d%%",
            check->class_name, size->cores, nearest);
    else if (size->percent && nearest && nearest != (int)size->percent)
        add_violation(
            check, SIZING_FRACTION, "cpu.coreFraction",
            "the VirtualMachineClass %s does not allow %u%% with %u cores; the nearest allowed "
            "is %d%%",
            check->class_name, size->percent, size->cores, nearest);
}

static gint64 times_cores(gint64 bytes, unsigned cores)
{
    return MIN(bytes, G_MAXINT64 / cores) * cores;
}

/* Returns the nearest size that satisfies both the total and the per-core rule, if there is one. */
static gint64 nearest_memory(const MachineSize *size)
{
    Range total_range = memory_range(size->policy, "memory");
    Range per_core_range = memory_range(size->policy, "memory.perCore");
    gint64 bytes = range_nearest(total_range, size->memory_bytes);
    gint64 per_core = range_nearest(per_core_range, bytes / size->cores);
    return per_core == bytes / size->cores ? bytes : times_cores(per_core, size->cores);
}

static void check_memory(SizingCheck *check, const char *path, unsigned cores,
                         SizingRule range_rule, SizingRule step_rule)
{
    Range range = memory_range(check->size.policy, path);
    gint64 bytes = check->size.memory_bytes / cores;
    if (range_nearest(range, bytes) == bytes)
        return;

    g_autofree char *given = quantity_format(check->size.memory_bytes);
    g_autofree char *nearest = quantity_format(nearest_memory(&check->size));
    add_violation(
        check, range_contains(range, bytes) ? step_rule : range_rule, "memory.size",
        "the VirtualMachineClass %s does not allow %s with %u cores (%s%s); the nearest allowed "
        "is %s",
        check->class_name, given, check->size.cores,
        range_contains(range, bytes) ? "between two steps"
        : bytes < range.min          ? "too little"
                                     : "too much",
        range_rule == SIZING_PER_CORE_RANGE ? " for each core" : "", nearest);
}

static void check_dedicated_and_hugepages(SizingCheck *check)
{
    const MachineSize *size = &check->size;
    if (!allows_dedicated(size->policy, size->dedicated))
        add_violation(check, SIZING_DEDICATED, "cpu",
                      "the VirtualMachineClass %s %s dedicated cores at this size; remove the "
                      "annotation " DEDICATED_ANNOTATION,
                      check->class_name, size->dedicated ? "does not allow" : "requires");
    else if (size->dedicated && size->percent != 100)
        add_violation(check, SIZING_DEDICATED, "cpu.coreFraction",
                      "dedicated cores are not shared; write 100%%");

    gint64 page_bytes = quantity_bytes(size->hugepages);
    if (page_bytes <= 0 || size->memory_bytes % page_bytes == 0)
        return;
    g_autofree char *nearest = quantity_format(quantity_round_up(size->memory_bytes, page_bytes));
    add_violation(check, SIZING_HUGEPAGES, "memory.size",
                  "must be a whole number of %s hugepages; the nearest allowed is %s",
                  size->hugepages, nearest);
}

unsigned sizing_check(const json_t *object, const json_t *vm_class, Severity severity,
                      Problems *problems)
{
    SizingCheck check = { object_name(vm_class), sizing_read(object, vm_class), severity,
                          problems };
    check_cores(&check, json_at(vm_class, "spec.sizingPolicies"));
    check_fraction(&check);
    check_memory(&check, "memory", 1, SIZING_MEMORY_RANGE, SIZING_MEMORY_STEP);
    check_memory(&check, "memory.perCore", check.size.cores, SIZING_PER_CORE_RANGE,
                 SIZING_PER_CORE_STEP);
    check_dedicated_and_hugepages(&check);
    return check.violated;
}

char *sizing_mismatch(const json_t *object, const json_t *vm_class)
{
    g_autoptr(Problems) problems = problems_new();
    return sizing_check(object, vm_class, SEVERITY_ERROR, problems)
               ? problems_join(problems, SEVERITY_ERROR)
               : NULL;
}

json_t *sizing_pick_annotations(const json_t *object, const char *path)
{
    static const char *const keys[] = { DEDICATED_ANNOTATION, HUGEPAGES_ANNOTATION };
    g_autoptr(json_t) picked = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        const char *value = json_string_value(json_object_get(json_at(object, path), keys[i]));
        /* A change of letter case alone must not restart the VM. */
        const char *normalized = text_is_true(value)    ? "true"
                                 : text_is_false(value) ? "false"
                                                        : value;
        json_object_set_new(picked, keys[i], json_string(normalized));
    }
    return json_object_size(picked) ? g_steal_pointer(&picked) : NULL;
}

gboolean sizing_annotations_differ(const json_t *a, const json_t *b, const char *path)
{
    g_autoptr(json_t) first = sizing_pick_annotations(a, path);
    g_autoptr(json_t) second = sizing_pick_annotations(b, path);
    return !json_same(first, second);
}

static void check_range_order(Range range, size_t index, const char *name, Problems *problems)
{
    g_autofree char *field = g_strdup_printf("spec.sizingPolicies[%zu].%s", index, name);
    if (range.max && range.min > range.max)
        problems_add(problems, SEVERITY_ERROR, field, "min is more than max; swap them");
}

void sizing_check_policies(const json_t *vm_class, Problems *problems)
{
    size_t i;
    json_t *policy;
    json_array_foreach (json_at(vm_class, "spec.sizingPolicies"), i, policy) {
        check_range_order(core_range(policy), i, "cores", problems);
        check_range_order(memory_range(policy, "memory"), i, "memory", problems);
        check_range_order(memory_range(policy, "memory.perCore"), i, "memory.perCore", problems);

        int default_percent = (int)CLAMP(json_integer_at(policy, "defaultCoreFraction"), 0, 100);
        int nearest = nearest_fraction(policy, default_percent);
        g_autofree char *field = g_strdup_printf("spec.sizingPolicies[%zu].defaultCoreFraction", i);
        if (default_percent && nearest && nearest != default_percent)
            problems_add(problems, SEVERITY_ERROR, field,
                         "is not among coreFractions; the nearest listed is %d%%", nearest);
    }
}
