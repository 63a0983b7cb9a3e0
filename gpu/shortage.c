#include "gpu/shortage.h"

#define TIP "See: dvpnode inspect gpus"

enum {
    MAX_CAUSES_TOLD = 4,
};

static unsigned count_entries(unsigned entries)
{
    return (unsigned)__builtin_popcount(entries);
}

static unsigned count_free(const GArray *offers, unsigned entries)
{
    unsigned count = 0;
    for (guint i = 0; i < offers->len; i++)
        count += g_array_index(offers, GpuCandidate, i).serves & entries ? 1 : 0;
    return count;
}

/* "needs 2 GPUs of class a, 1 GPU of class b and 1 is free" */
static GString *format_numbers(const GpuRequest *request, unsigned entries, const GArray *offers)
{
    GString *text = g_string_new("needs");
    for (unsigned i = 0, told = 0; i < request->count; i++) {
        unsigned alike = gpu_request_entries_like(request, i), count = count_entries(alike);
        if (!(entries & ~told & alike))
            continue;
        g_string_append_printf(text, "%s %u GPU%s of class %s", told ? "," : "", count,
                               count == 1 ? "" : "s", request->classes[i].name);
        told |= alike;
    }
    unsigned available = count_free(offers, entries);
    g_string_append_printf(text, " and %u %s free", available, available == 1 ? "is" : "are");
    return text;
}

/* Adds who holds the other GPUs of these entries, and what else keeps them out. */
static GpuBlocker *refuse(GString *text, const GpuInventory *inventory, const GpuUses *uses,
                          const GpuRequest *request, unsigned entries)
{
    g_autoptr(json_t) held = json_object();
    g_autoptr(GString) causes = g_string_new(NULL);
    g_autofree char *tip = NULL;
    unsigned matching = 0, refused = 0;
    for (guint i = 0; i < inventory->gpus->len; i++) {
        const PciFunction *gpu = inventory->gpus->pdata[i];
        if (!(gpu_request_served_by(request, gpu) & entries))
            continue;
        matching++;
        const char *holder = gpu_uses_find(uses, USE_MACHINE, gpu->address);
        g_autoptr(GpuBlocker) blocker = holder ? NULL : gpu_find_blocker(gpu, uses);
        if (holder)
            json_object_set_new(
                held, holder, json_integer(json_integer_value(json_object_get(held, holder)) + 1));
        if (blocker && ++refused <= MAX_CAUSES_TOLD)
            g_string_append_printf(causes, "; %s: %s", gpu->address, blocker->message);
        if (blocker && !tip)
            tip = g_strconcat(blocker->tip, " " TIP, NULL);
    }

    const char *holder;
    json_t *count;
    json_object_foreach (held, holder, count)
        g_string_append_printf(text, "; %s holds %d", holder, (int)json_integer_value(count));
    g_string_append(text, matching ? causes->str : "; no GPU of this host matches the selector");
    if (refused > MAX_CAUSES_TOLD)
        g_string_append_printf(text, "; %u more cannot be used", refused - MAX_CAUSES_TOLD);
    return gpu_blocker_new("WaitingForGPUs", tip ? tip : TIP, "%s", text->str);
}

GpuBlocker *shortage_of_class(const GpuInventory *inventory, const GpuUses *uses,
                              const GpuRequest *request, const GArray *offers)
{
    for (unsigned i = 0; i < request->count; i++) {
        unsigned entries = gpu_request_entries_like(request, i);
        if (count_free(offers, entries) >= count_entries(entries))
            continue;
        g_autoptr(GString) text = format_numbers(request, entries, offers);
        return refuse(text, inventory, uses, request, entries);
    }
    return NULL;
}

static void format_constraint(GString *text, const GArray *offers, GHashTable *models_in_sets)
{
    for (guint i = 0; i < offers->len; i++) {
        const GpuCandidate *offer = &g_array_index(offers, GpuCandidate, i);
        if (!offer->serves)
            continue;
        if (g_hash_table_contains(models_in_sets, offer->gpu->id)) {
            g_string_append(text, ", but no free set in the configuration's [gpu-sets] fits that");
            return;
        }
        g_autoptr(GPtrArray) bundle = gpu_bundle(offer->gpu);
        unsigned together = 0;
        for (guint j = 0; j < bundle->len; j++)
            together += pci_is_gpu(bundle->pdata[j]) ? 1 : 0;
        if (together > 1) {
            g_string_append_printf(text,
                                   ", but %s is one of %u GPUs that share an IOMMU group, and a "
                                   "machine must ask for all of those",
                                   offer->gpu->address, together);
            return;
        }
    }
    g_string_append(text, ", but the classes overlap, and a GPU counts only once");
}

GpuBlocker *shortage_of_combination(const GpuInventory *inventory, const GpuUses *uses,
                                    const GpuRequest *request, const GArray *offers,
                                    GHashTable *models_in_sets)
{
    unsigned entries = (1U << request->count) - 1;
    g_autoptr(GString) text = format_numbers(request, entries, offers);
    format_constraint(text, offers, models_in_sets);
    return refuse(text, inventory, uses, request, entries);
}
