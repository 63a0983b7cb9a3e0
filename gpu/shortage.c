#include "gpu/shortage.h"

#define TIP "See: dvpnode inspect gpus"

enum {
    MAX_REPORTED_CAUSES = 4,
};

static unsigned count_entries(unsigned entries)
{
    return (unsigned)__builtin_popcount(entries);
}

static unsigned count_free(const GArray *candidates, unsigned entries)
{
    unsigned count = 0;
    for (guint i = 0; i < candidates->len; i++)
        count += g_array_index(candidates, GpuCandidate, i).eligible_entries & entries ? 1 : 0;
    return count;
}

/* Returns text such as "needs 2 GPUs of class a, 1 GPU of class b and 1 is free". */
static GString *format_counts(const GpuRequest *request, unsigned entries, const GArray *candidates)
{
    GString *text = g_string_new("needs");
    for (unsigned i = 0, listed = 0; i < request->count; i++) {
        unsigned same_class = gpu_request_entries_of_class(request, i),
                 count = count_entries(same_class);
        if (!(entries & ~listed & same_class))
            continue;
        g_string_append_printf(text, "%s %u GPU%s of class %s", listed ? "," : "", count,
                               count == 1 ? "" : "s", object_name(request->classes[i]));
        listed |= same_class;
    }
    unsigned available = count_free(candidates, entries);
    g_string_append_printf(text, " and %u %s free", available, available == 1 ? "is" : "are");
    return text;
}

/* Appends to `text` who holds the GPUs that match `entries`, and why others are unavailable. */
static GpuBlocker *build_blocker(GString *text, const GpuInventory *inventory, const GpuUses *uses,
                                 const GpuRequest *request, unsigned entries)
{
    g_autoptr(json_t) held = json_object();
    g_autoptr(GString) causes = g_string_new(NULL);
    g_autofree char *tip = NULL;
    unsigned matching = 0, blocked = 0;
    for (guint i = 0; i < inventory->gpus->len; i++) {
        const PciFunction *gpu = inventory->gpus->pdata[i];
        if (!(gpu_request_entries_matching(request, gpu) & entries))
            continue;
        matching++;
        const char *holder = gpu_uses_find(uses, USE_MACHINE, gpu->address);
        g_autoptr(GpuBlocker) blocker = holder ? NULL : gpu_find_blocker(gpu, uses);
        if (holder)
            json_object_set_new(
                held, holder, json_integer(json_integer_value(json_object_get(held, holder)) + 1));
        if (blocker && ++blocked <= MAX_REPORTED_CAUSES)
            g_string_append_printf(causes, "; %s: %s", gpu->address, blocker->message);
        if (blocker && !tip)
            tip = g_strconcat(blocker->tip, " " TIP, NULL);
    }

    const char *holder;
    json_t *count;
    json_object_foreach (held, holder, count)
        g_string_append_printf(text, "; %s holds %d", holder, (int)json_integer_value(count));
    g_string_append(text, matching ? causes->str : "; no GPU of this host matches the selector");
    if (blocked > MAX_REPORTED_CAUSES)
        g_string_append_printf(text, "; %u more cannot be used", blocked - MAX_REPORTED_CAUSES);
    return gpu_request_blocker_new(REASON_WAITING_FOR_GPUS, tip ? tip : TIP, "%s", text->str);
}

GpuBlocker *shortage_of_class(const GpuInventory *inventory, const GpuUses *uses,
                              const GpuRequest *request, const GArray *candidates)
{
    for (unsigned i = 0; i < request->count; i++) {
        unsigned entries = gpu_request_entries_of_class(request, i);
        if (count_free(candidates, entries) >= count_entries(entries))
            continue;
        g_autoptr(GString) text = format_counts(request, entries, candidates);
        return build_blocker(text, inventory, uses, request, entries);
    }
    return NULL;
}

static void append_constraint(GString *text, const GArray *candidates, GHashTable *models_in_sets)
{
    for (guint i = 0; i < candidates->len; i++) {
        const GpuCandidate *candidate = &g_array_index(candidates, GpuCandidate, i);
        if (!candidate->eligible_entries)
            continue;
        if (g_hash_table_contains(models_in_sets, candidate->gpu->id)) {
            g_string_append(text,
                            ", but no free set in the configuration's [gpu-sets] fits the request");
            return;
        }
        g_autoptr(GPtrArray) bundle = gpu_bundle(candidate->gpu);
        unsigned bundle_gpus = 0;
        for (guint j = 0; j < bundle->len; j++)
            bundle_gpus += pci_is_gpu(bundle->pdata[j]) ? 1 : 0;
        if (bundle_gpus > 1) {
            g_string_append_printf(text,
                                   ", but %s is one of %u GPUs that share an IOMMU group, and a "
                                   "VM must request all of them",
                                   candidate->gpu->address, bundle_gpus);
            return;
        }
    }
    g_string_append(text, ", but the classes overlap, and a GPU counts only once");
}

GpuBlocker *shortage_of_combination(const GpuInventory *inventory, const GpuUses *uses,
                                    const GpuRequest *request, const GArray *candidates,
                                    GHashTable *models_in_sets)
{
    unsigned entries = (1U << request->count) - 1;
    g_autoptr(GString) text = format_counts(request, entries, candidates);
    append_constraint(text, candidates, models_in_sets);
    return build_blocker(text, inventory, uses, request, entries);
}
