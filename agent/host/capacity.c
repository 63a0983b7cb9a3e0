#include "agent/host/capacity.h"

#include "agent/host/allocator.h"
#include "agent/host/gpu_plan.h"
#include "agent/host/gpu_pool.h"
#include "agent/host/placement.h"
#include "api/status.h"
#include "base/error.h"
#include "model/expand.h"
#include "model/sizing.h"
#include "vm/settings.h"

static gint64 count_by_resources(ResourceAllocator *allocator, ResourceList demand, gint64 max,
                                 GError **error)
{
    ResourceList left =
        resources_subtract(allocator_allocatable(allocator), allocator_allocated(allocator));
    gint64 count = max;
    for (Resource each = 0; each < RESOURCE_COUNT; each++)
        if (demand.of[each])
            count = MIN(count, MAX(left.of[each], 0) / demand.of[each]);
    if (count == max)
        return count;

    for (Resource each = 0; each < RESOURCE_COUNT; each++)
        left.of[each] -= count * demand.of[each];
    ResourceList shortfall = resources_shortfall(demand, left);
    g_autofree char *missing = resources_format(shortfall, shortfall);
    fail(error, ERROR_FAILED, "the host lacks %s for it", missing);
    return count;
}

/* Returns the GPUClass of each of the VM's GPUs. */
static GPtrArray *find_gpu_classes(const Runtime *runtime, const Vm *vm, GError **error)
{
    g_autoptr(GPtrArray) classes = g_ptr_array_new();
    list_foreach (entry, &vm->spec.gpus) {
        const char *name = entry->gpu_class_name;
        const Object *class = name ? store_find(runtime->store, KIND_GPU_CLASS, NULL, name) : NULL;
        if (!class) {
            fail(error, ERROR_NOT_FOUND, "gpuclass/%s does not exist", name ? name : "");
            return NULL;
        }
        g_ptr_array_add(classes, (gpointer) class);
    }
    return g_steal_pointer(&classes);
}

/* Simulates the allocations, since groups, sets and overlapping classes make a simple sum wrong. */
static gint64 count_by_gpus(const HostState *host, const Vm *vm, const Settings *settings,
                            const Object *replaced_vm, gint64 max, GError **error)
{
    const GpuScan *scan = host->gpus->scan;
    if (!vm->spec.gpus.len)
        return max;
    if (!scan)
        return fail(error, ERROR_NOT_FOUND, "the host's GPUs are still being listed");
    g_autoptr(GPtrArray) classes = find_gpu_classes(host->runtime, vm, error);
    if (!classes)
        return 0;

    g_autoptr(GPtrArray) claimants = gpu_pool_claimants(host->gpus);
    g_ptr_array_remove(claimants, (gpointer)replaced_vm);
    g_autoptr(GpuUses) uses = gpu_scan_uses(scan, host->runtime->config, claimants);
    g_autoptr(GpuHost) gpu_host = gpu_host_new();
    for (gint64 count = 0; count < max; count++) {
        g_auto(GpuPlan) plan =
            gpu_plan(host->runtime->config, vm, settings, classes, scan->inventory, uses, gpu_host);
        g_autoptr(GPtrArray) functions = gpu_plan_functions(&plan);
        if (!plan.choice) {
            fail(error, ERROR_FAILED, "it %s", plan.blocker->message);
            return count;
        }
        for (guint i = 0; i < functions->len; i++)
            gpu_uses_add(uses, USE_MACHINE, ((PciFunction *)functions->pdata[i])->address, "");
    }
    return max;
}

static gint64 count_machines(const HostState *host, const Vm *vm, gint64 max, GError **error)
{
    const VmClass *class =
        as_vm_class(store_find(host->runtime->store, KIND_VM_CLASS, NULL, sizing_class_name(vm)));
    if (!condition_is_true(class, "Ready"))
        return fail(error, ERROR_NOT_FOUND, "virtualmachineclass/%s %s", sizing_class_name(vm),
                    class ? "is not ready" : "does not exist");
    g_autofree char *blocker = placement_blocker(store_host(host->runtime->store), vm, class, TRUE);
    if (blocker)
        return fail(error, ERROR_FORBIDDEN, "%s", blocker);

    g_autoptr(Settings) settings = settings_of(vm, class, 0);
    g_autoptr(GError) resource_error = NULL;
    gint64 by_resources = count_by_resources(
        host->allocator, resources_of_run(settings, host->runtime->config), max, &resource_error);
    gint64 count = count_by_gpus(host, vm, settings, NULL, by_resources, error);
    if (resource_error && count == by_resources && !*error)
        *error = g_steal_pointer(&resource_error);
    return count;
}

gint64 capacity_count(const HostState *host, const InstanceClassSpec *class_spec, gint64 max,
                      GError **blocker)
{
    g_autoptr(Vm) vm = expand_sample_machine(class_spec);
    return count_machines(host, vm, max, blocker);
}

gboolean capacity_check_gpus(const HostState *host, const Vm *vm, const Settings *settings,
                             GError **error)
{
    g_autofree char *key = object_key(vm);
    return count_by_gpus(host, vm, settings, store_get(host->runtime->store, key), 1, error) == 1;
}
