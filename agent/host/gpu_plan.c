#include "agent/host/gpu_plan.h"

#include "agent/host/gpu_claims.h"
#include "api/quantity.h"
#include "gpu/topology.h"
#include "vm/settings.h"

/* Returns the GPUs that the VM already claims. After a bus renumbering, the bus path finds them. */
static GPtrArray *find_claimed_gpus(const Vm *vm, const GpuInventory *inventory)
{
    GPtrArray *kept = g_ptr_array_new();
    list_foreach (claim, &vm->status.gpus) {
        const PciFunction *gpu = gpu_claim_find(claim, inventory);
        for (guint j = 0; !gpu && j < inventory->gpus->len; j++)
            if (gpu_claim_is_for(claim, inventory->gpus->pdata[j]))
                gpu = inventory->gpus->pdata[j];
        if (gpu)
            g_ptr_array_add(kept, (gpointer)gpu);
    }
    return kept;
}

GpuPlan gpu_plan(const Config *config, const Vm *vm, const Settings *settings,
                 const GPtrArray *classes, const GpuInventory *inventory, const GpuUses *uses,
                 const GpuHost *host)
{
    g_autoptr(GPtrArray) kept = find_claimed_gpus(vm, inventory);
    GpuRequest request = { .kept = kept, .sets = config->gpu_sets };
    for (; request.count < MIN(classes->len, MAX_GPUS); request.count++)
        request.classes[request.count] = classes->pdata[request.count];

    GpuPlan plan = { 0 };
    g_autoptr(GpuChoice) choice = gpu_allocate(inventory, uses, &request, &plan.blocker);
    if (!choice)
        return plan;
    g_autoptr(GPtrArray) cards = gpu_choice_cards(choice);
    GpuGuest guest = {
        .cores = settings_cores(settings),
        .memory_kib = settings_memory_kib(settings),
        .efi = settings->bootloader != BOOTLOADER_BIOS,
        .hugepage_kib = quantity_bytes(settings->hugepages) / KIB,
    };
    plan.guest_topology = gpu_plan_topology(cards, &guest, host, &plan.blocker);
    plan.choice = plan.guest_topology ? g_steal_pointer(&choice) : NULL;
    return plan;
}

void gpu_plan_clear(GpuPlan *plan)
{
    g_clear_pointer(&plan->choice, gpu_choice_free);
    g_clear_pointer(&plan->guest_topology, guest_topology_free);
    g_clear_pointer(&plan->blocker, gpu_blocker_free);
}

GPtrArray *gpu_plan_functions(const GpuPlan *plan)
{
    GPtrArray *functions = g_ptr_array_new();
    g_autoptr(GPtrArray) cards = plan->choice ? gpu_choice_cards(plan->choice) : NULL;
    for (guint i = 0; cards && i < cards->len; i++)
        gpu_add_card(functions, cards->pdata[i]);
    return functions;
}
