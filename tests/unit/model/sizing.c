/* Tests of VirtualMachineClass sizing policies. */
#include "model/sizing.h"

#include "model/validate.h"
#include "tests/unit/test.h"

static VmClass *class_with(const char *policies)
{
    VmClass *class = as_vm_class(object_new(KIND_VM_CLASS, NULL, "c"));
    test_read(&class->spec.sizing_policies, policies);
    return class;
}

static Vm *machine_of(unsigned cores, const char *fraction, const char *memory)
{
    Vm *vm = as_vm(object_new(KIND_VM, "a", "b"));
    typed_set(&vm->spec, &(VmSpec){ .cpu = { .cores = cores, .core_fraction = fraction },
                                    .memory.size = memory });
    return vm;
}

TEST(policies_conform_to_dvp)
{
    static const char *const rules[] = {
        "no_policy",   "core_fraction",  "cores_step",    "memory_range",
        "memory_step", "per_core_range", "per_core_step",
    };
    g_autoptr(GPtrArray) rows = test_vectors("sizing_policy.tsv");
    for (guint i = 0; i < rows->len; i++) {
        char **row = rows->pdata[i];
        g_autoptr(VmClass) class = class_with(row[0]);
        g_autoptr(Vm) vm = machine_of((unsigned)strtoul(row[1], NULL, 10), row[2], row[3]);
        g_autoptr(Problems) problems = problems_new();
        unsigned expected = 0;
        for (size_t bit = 0; bit < G_N_ELEMENTS(rules); bit++)
            expected |= strstr(row[4], rules[bit]) ? 1U << bit : 0;
        g_assert_cmphex(sizing_check(vm, class, SEVERITY_ERROR, problems), ==, expected);
    }
}

TEST(an_error_names_the_nearest_allowed_size)
{
    static const struct {
        unsigned cores;
        const char *fraction, *memory, *ending;
    } cases[] = {
        { 1, "50%", "4Gi", "is 2" },     { 3, "50%", "4Gi", "is 4" },
        { 11, "50%", "4Gi", "is 8" },    { 15, "50%", "4Gi", "is 16" },
        { 2, "60%", "4Gi", "is 50%" },   { 2, "Auto", "4Gi", "is 50%" },
        { 2, "50%", "1Gi", "is 2Gi" },   { 2, "50%", "4500Mi", "is 4Gi" },
        { 2, "50%", "1Ti", "is 9Gi" },   { 16, "50%", "8Gi", "is 16Gi" },
        { 16, "50%", "1Ti", "is 32Gi" },
    };
    g_autoptr(VmClass) class = class_with(
        "[{'cores': {'min': 2, 'max': 8, 'step': 2}, 'coreFractions': [50, 100],"
        "  'memory': {'min': '2Gi', 'max': '9Gi', 'step': '2Gi'}},"
        " {'cores': {'min': 16, 'max': 16}, 'memory': {'perCore': {'min': '1Gi', 'max': '2Gi'}}}]");
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Vm) vm = machine_of(cases[i].cores, cases[i].fraction, cases[i].memory);
        g_autofree char *mismatch = sizing_mismatch(vm, class);
        g_assert_cmpstr(g_strrstr(mismatch, "is "), ==, cases[i].ending);
    }
}

TEST(a_policy_sets_the_default_fraction_and_dedicated_cores)
{
    g_autoptr(VmClass) class =
        class_with("[{'cores': {'min': 1, 'max': 2}, 'defaultCoreFraction': 20, 'dedicatedCores': "
                   "[false]}, {'cores': {'min': 3, 'max': 4}, 'dedicatedCores': [true]}]");
    g_autoptr(Vm) small = machine_of(2, NULL, "1Gi");
    g_autoptr(Vm) large = machine_of(4, NULL, "1Gi");
    g_assert_cmpuint(sizing_read(small, class).percent, ==, 20);
    g_assert_false(sizing_read(small, class).dedicated);
    g_assert_true(sizing_read(large, class).dedicated);

    object_annotate(small, DEDICATED_ANNOTATION, "true");
    g_autofree char *mismatch = sizing_mismatch(small, class);
    test_assert_contains(mismatch, "does not allow dedicated cores");
}

TEST(memory_must_be_a_whole_number_of_hugepages)
{
    g_autoptr(Vm) vm = machine_of(1, NULL, "1500Mi");
    object_annotate(vm, HUGEPAGES_ANNOTATION, "1Gi");
    g_autofree char *mismatch = sizing_mismatch(vm, NULL);
    test_assert_contains(mismatch, "the nearest allowed is 2Gi");
}

TEST(an_unsatisfiable_policy_is_invalid)
{
    g_autoptr(json_t) class = test_json(
        "{'apiVersion': 'virtualization.deckhouse.io/v1alpha3', 'kind': 'VirtualMachineClass',"
        " 'metadata': {'name': 'c'}, 'spec': {'cpu': {'type': 'Host'}, 'sizingPolicies': [{"
        " 'cores': {'min': 4, 'max': 2}, 'coreFractions': ['50%'], 'defaultCoreFraction': "
        "'20%'}]}}");
    g_autoptr(Problems) problems = problems_new();
    object_unref(validate_object(class, problems));
    g_autofree char *text = problems_join(problems, SEVERITY_ERROR);
    test_assert_contains(text, "[0].cores: min is more than max");
    test_assert_contains(text, "[0].defaultCoreFraction: is not among");
}
