#include "gpu/eligibility.h"

static const struct {
    GpuState state;
    const char *prefix;
    const char *tip;
} use_blockers[USE_COUNT] = {
    [USE_QUARANTINE] = { GPU_SET_ASIDE, "is quarantined:",
                         "Reboot the host or repair the card, then delete its GPUQuarantine. See: "
                         "dvpnode get gpuquarantines" },
    [USE_MACHINE] = { GPU_HELD, "is held by",
                      "A stopped VM keeps its GPUs. Remove gpus from its spec or its class." },
    [USE_DOMAIN] = { GPU_USED_BY_OTHER_DOMAIN, "belongs to someone else's domain,",
                     "Remove the hostdev from that domain with virsh edit." },
    [USE_PROCESS] = { GPU_BUSY,
                      "is busy:", "Stop that process, or the service that it is part of." },
};

GpuUses *gpu_uses_new(GStrv reserved)
{
    GpuUses *uses = g_new(GpuUses, 1);
    uses->reserved = (const char *const *)reserved;
    for (GpuUse use = 0; use < USE_COUNT; use++)
        uses->by_address[use] = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return uses;
}

void gpu_uses_free(GpuUses *uses)
{
    for (GpuUse use = 0; use < USE_COUNT; use++)
        g_hash_table_unref(uses->by_address[use]);
    g_free(uses);
}

void gpu_uses_add(GpuUses *uses, GpuUse use, const char *address, const char *text)
{
    g_hash_table_insert(uses->by_address[use], g_strdup(address), g_strdup(text));
}

const char *gpu_uses_find(const GpuUses *uses, GpuUse use, const char *address)
{
    return g_hash_table_lookup(uses->by_address[use], address);
}

gboolean gpu_is_reserved(const PciFunction *function, const GpuUses *uses)
{
    return uses->reserved && (g_strv_contains(uses->reserved, function->address) ||
                              g_strv_contains(uses->reserved, function->id));
}

static GpuBlocker *find_group_blocker(const PciFunction *function, const GPtrArray *functions)
{
    for (guint i = 0; i < function->group->len; i++) {
        const PciFunction *other = function->group->pdata[i];
        if (!g_ptr_array_find((GPtrArray *)functions, other, NULL))
            return gpu_device_blocker_new(
                GPU_SHARED_IOMMU_GROUP,
                "Move the card to another slot, or turn on ACS in the host's firmware.",
                "shares IOMMU group %d with the host's %s (%s, %s)", function->iommu_group,
                other->address, other->id, other->driver ? other->driver : "no driver");
    }
    return NULL;
}

static GpuBlocker *find_permanent_blocker(const PciFunction *function, const GPtrArray *functions,
                                          const GpuUses *uses)
{
    if (function->boot_display)
        return gpu_device_blocker_new(
            GPU_BOOT_DISPLAY, "Make another adapter the primary display in the host's firmware.",
            "is the host's boot display");
    if (function->iommu_group == PCI_UNKNOWN)
        return gpu_device_blocker_new(
            GPU_NO_IOMMU,
            "Turn on VT-d or AMD-Vi in the host's firmware, and on Intel boot "
            "with intel_iommu=on.",
            "has no IOMMU group");
    if (function->has_virtual_functions)
        return gpu_device_blocker_new(
            GPU_HAS_VIRTUAL_FUNCTIONS,
            "Select the virtual functions with function: Virtual, or write 0 to its sriov_numvfs.",
            "has active SR-IOV virtual functions");
    if (gpu_is_reserved(function, uses))
        return gpu_device_blocker_new(GPU_RESERVED,
                                      "Remove it from [gpus] reserved, and reload the agent.",
                                      "is reserved by the agent's configuration");
    return find_group_blocker(function, functions);
}

static GpuBlocker *prepend_subject(GpuBlocker *blocker, const GPtrArray *functions, guint index)
{
    g_autofree char *predicate = blocker->message;
    const PciFunction *function = functions->pdata[index];
    blocker->message =
        index ? g_strdup_printf("it goes together with %s, which %s", function->address, predicate)
              : g_strconcat("it ", predicate, NULL);
    return blocker;
}

GpuBlocker *gpu_find_functions_blocker(const GPtrArray *functions, const GpuUses *uses)
{
    for (guint i = 0; i < functions->len; i++) {
        GpuBlocker *blocker = find_permanent_blocker(functions->pdata[i], functions, uses);
        if (blocker) {
            blocker->permanent = TRUE;
            return prepend_subject(blocker, functions, i);
        }
    }
    for (GpuUse use = 0; use < USE_COUNT; use++) {
        for (guint i = 0; i < functions->len; i++) {
            const char *text =
                gpu_uses_find(uses, use, ((PciFunction *)functions->pdata[i])->address);
            if (text)
                return prepend_subject(gpu_device_blocker_new(use_blockers[use].state,
                                                              use_blockers[use].tip, "%s %s",
                                                              use_blockers[use].prefix, text),
                                       functions, i);
        }
    }
    return NULL;
}

GpuBlocker *gpu_find_blocker(const PciFunction *gpu, const GpuUses *uses)
{
    g_autoptr(GPtrArray) bundle = gpu_bundle(gpu);
    return gpu_find_functions_blocker(bundle, uses);
}

GPtrArray *gpu_list_usable(const GpuInventory *inventory, GStrv reserved)
{
    g_autoptr(GpuUses) no_uses = gpu_uses_new(reserved);
    GPtrArray *usable = g_ptr_array_new();
    for (guint i = 0; i < inventory->gpus->len; i++) {
        g_autoptr(GpuBlocker) blocker = gpu_find_blocker(inventory->gpus->pdata[i], no_uses);
        if (!blocker)
            g_ptr_array_add(usable, inventory->gpus->pdata[i]);
    }
    return usable;
}
