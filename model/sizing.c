#include "model/sizing.h"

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

static Range core_range(const SizingPolicy *policy)
{
    return (Range){ policy->cores.min, policy->cores.max, policy->cores.step };
}

static Range memory_range(const SizingPolicy *policy, gboolean per_core)
{
    const MemoryRange *memory = &OR_EMPTY(policy)->memory;
    return (Range){ quantity_bytes(per_core ? memory->per_core.min : memory->min),
                    quantity_bytes(per_core ? memory->per_core.max : memory->max),
                    quantity_bytes(memory->step) };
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

/* The fields that a VM's size comes from, wherever the kind has them. */
typedef struct {
    const char *path, *class_name;
    const CpuSpec *cpu;
    const MemorySpec *memory;
    const TextMap *annotations;
} SizeFields;

static SizeFields size_fields(AnyObject any)
{
    if (object_kind(any) == &kinds[KIND_INSTANCE_CLASS]) {
        const VmTemplate *template = &any.instance_class->spec.virtual_machine;
        return (SizeFields){ "spec.virtualMachine", template->virtual_machine_class_name,
                             &template->cpu, &template->memory, &template->additional_annotations };
    }
    const Vm *vm = OR_EMPTY(as_vm(any.object));
    return (SizeFields){ "spec", vm->spec.virtual_machine_class_name, &vm->spec.cpu,
                         &vm->spec.memory, &vm->metadata.annotations };
}

const char *sizing_class_name(AnyObject object)
{
    return size_fields(object).class_name;
}

static const char *read_annotation(const TextMap *own, const VmClass *vm_class, const char *key)
{
    return map_get(own, key) ? map_get(own, key) : object_annotation(vm_class, key);
}

static gboolean allows_dedicated(const SizingPolicy *policy, gboolean dedicated)
{
    const BooleanList *allowed = &OR_EMPTY(policy)->dedicated_cores;
    list_foreach (value, allowed)
        if (*value == dedicated)
            return TRUE;
    return !allowed->len;
}

MachineSize sizing_read(AnyObject object, const VmClass *vm_class)
{
    SizeFields fields = size_fields(object);
    MachineSize size = {
        .path = fields.path,
        .cores = (unsigned)fields.cpu->cores,
        .memory_bytes = quantity_bytes(fields.memory->size),
    };
    list_foreach (policy, &OR_EMPTY(vm_class)->spec.sizing_policies)
        if (!size.policy && range_contains(core_range(policy), size.cores))
            size.policy = policy;

    const char *fraction = fields.cpu->core_fraction;
    gint64 default_percent = OR_EMPTY(size.policy)->default_core_fraction;
    size.percent = (unsigned)(fraction          ? text_number_after(fraction, "")
                              : default_percent ? default_percent
                                                : 100);

    const char *dedicated = read_annotation(fields.annotations, vm_class, DEDICATED_ANNOTATION);
    const char *hugepages = read_annotation(fields.annotations, vm_class, HUGEPAGES_ANNOTATION);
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

static void check_cores(SizingCheck *check, const SizingPolicyList *policies)
{
    gint64 cores = check->size.cores, nearest = 0;
    list_foreach (policy, policies) {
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
static int nearest_fraction(const SizingPolicy *policy, int percent)
{
    int nearest = 0;
    list_foreach (fraction, &OR_EMPTY(policy)->core_fractions)
        if (!nearest || ABS(*fraction - percent) <= ABS(nearest - percent))
            nearest = (int)*fraction;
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
    Range total_range = memory_range(size->policy, FALSE);
    Range per_core_range = memory_range(size->policy, TRUE);
    gint64 bytes = range_nearest(total_range, size->memory_bytes);
    gint64 per_core = range_nearest(per_core_range, bytes / size->cores);
    return per_core == bytes / size->cores ? bytes : times_cores(per_core, size->cores);
}

static void check_memory(SizingCheck *check, gboolean per_core, SizingRule range_rule,
                         SizingRule step_rule)
{
    Range range = memory_range(check->size.policy, per_core);
    gint64 bytes = check->size.memory_bytes / (per_core ? check->size.cores : 1);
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
        per_core ? " for each core" : "", nearest);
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

unsigned sizing_check(AnyObject object, const VmClass *vm_class, Severity severity,
                      Problems *problems)
{
    SizingCheck check = { object_name(vm_class), sizing_read(object, vm_class), severity,
                          problems };
    check_cores(&check, &OR_EMPTY(vm_class)->spec.sizing_policies);
    check_fraction(&check);
    check_memory(&check, FALSE, SIZING_MEMORY_RANGE, SIZING_MEMORY_STEP);
    check_memory(&check, TRUE, SIZING_PER_CORE_RANGE, SIZING_PER_CORE_STEP);
    check_dedicated_and_hugepages(&check);
    return check.violated;
}

char *sizing_mismatch(AnyObject object, const VmClass *vm_class)
{
    g_autoptr(Problems) problems = problems_new();
    return sizing_check(object, vm_class, SEVERITY_ERROR, problems)
               ? problems_join(problems, SEVERITY_ERROR)
               : NULL;
}

void sizing_pick_annotations(TextMap *picked, const TextMap *annotations)
{
    static const char *const keys[] = { DEDICATED_ANNOTATION, HUGEPAGES_ANNOTATION };
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        const char *value = map_get(annotations, keys[i]);
        /* A change of letter case alone must not restart the VM. */
        map_set(picked, keys[i],
                text_is_true(value)    ? "true"
                : text_is_false(value) ? "false"
                                       : value);
    }
}

gboolean sizing_annotations_differ(const TextMap *a, const TextMap *b)
{
    g_auto(TextMap) first = { 0 }, second = { 0 };
    sizing_pick_annotations(&first, a);
    sizing_pick_annotations(&second, b);
    return !typed_equal(&first, &second);
}

static void check_range_order(Range range, size_t index, const char *name, Problems *problems)
{
    g_autofree char *field = g_strdup_printf("spec.sizingPolicies[%zu].%s", index, name);
    if (range.max && range.min > range.max)
        problems_add(problems, SEVERITY_ERROR, field, "min is more than max; swap them");
}

void sizing_check_policies(const VmClass *vm_class, Problems *problems)
{
    for (size_t i = 0; i < vm_class->spec.sizing_policies.len; i++) {
        const SizingPolicy *policy = &vm_class->spec.sizing_policies.items[i];
        check_range_order(core_range(policy), i, "cores", problems);
        check_range_order(memory_range(policy, FALSE), i, "memory", problems);
        check_range_order(memory_range(policy, TRUE), i, "memory.perCore", problems);

        int default_percent = (int)CLAMP(policy->default_core_fraction, 0, 100);
        int nearest = nearest_fraction(policy, default_percent);
        g_autofree char *field = g_strdup_printf("spec.sizingPolicies[%zu].defaultCoreFraction", i);
        if (default_percent && nearest && nearest != default_percent)
            problems_add(problems, SEVERITY_ERROR, field,
                         "is not among coreFractions; the nearest listed is %d%%", nearest);
    }
}
