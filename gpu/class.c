#include "gpu/class.h"

enum {
    MAX_SUGGESTED_NAME = 50,
};

typedef gboolean (*MatchFunc)(const char *wanted, const PciFunction *gpu);

/* Turns "GH100 [H100 PCIe]" into "gh100-h100-pcie". */
static char *slug(const char *text)
{
    GString *words = g_string_new(NULL);
    for (const char *at = text; *at; at++) {
        if (!g_ascii_isalnum(*at))
            continue;
        if (words->len && !g_ascii_isalnum(at[-1]))
            g_string_append_c(words, '-');
        g_string_append_c(words, g_ascii_tolower(*at));
    }
    return g_string_free(words, FALSE);
}

static gboolean has_id(const char *wanted, const PciFunction *gpu)
{
    return g_ascii_strcasecmp(wanted, gpu->id) == 0;
}

/* Ignores leading zeros, because the PCI domain has no fixed number of digits. */
static gboolean has_address(const char *wanted, const PciFunction *gpu)
{
    return g_ascii_strcasecmp(wanted + strspn(wanted, "0"),
                              gpu->address + strspn(gpu->address, "0")) == 0;
}

/* Matches whole words, or ATI would match "NVIDIA Corporation". The vendor ID counts as a word. */
static gboolean has_manufacturer(const char *wanted, const PciFunction *gpu)
{
    g_autofree char *wanted_words = slug(wanted), *words = slug(gpu->manufacturer);
    g_autofree char *needle = g_strdup_printf("-%s-", wanted_words);
    g_autofree char *haystack = g_strdup_printf("-%04x-%s-", gpu->vendor, words);
    return strstr(haystack, needle) != NULL;
}

static gboolean has_name(const char *wanted, const PciFunction *gpu)
{
    g_autofree char *pattern = g_ascii_strdown(wanted, -1), *name = g_ascii_strdown(gpu->name, -1);
    return g_pattern_match_simple(pattern, name);
}

static gboolean any_matches(const TextList *list, MatchFunc match, const PciFunction *gpu)
{
    list_foreach (wanted, list)
        if (match(*wanted, gpu))
            return TRUE;
    return FALSE;
}

static gboolean empty_or_matches(const TextList *list, MatchFunc match, const PciFunction *gpu)
{
    return !list->len || any_matches(list, match, gpu);
}

gboolean gpu_class_matches(const GpuClass *class, const PciFunction *gpu)
{
    const GpuSelector *selector = &class->spec.selector;
    return (selector->function == GPU_FUNCTION_VIRTUAL) == (gpu->physical_function != NULL) &&
           empty_or_matches(&selector->pci_ids, has_id, gpu) &&
           empty_or_matches(&selector->addresses, has_address, gpu) &&
           empty_or_matches(&selector->manufacturers, has_manufacturer, gpu) &&
           empty_or_matches(&selector->include_names, has_name, gpu) &&
           !any_matches(&selector->exclude_names, has_name, gpu);
}

/* pci.ids gives the marketing name in brackets, after the name of the chip or the company. */
static char *common_name(const char *listed)
{
    const char *bracket = strchr(listed, '[');
    return slug(bracket ? bracket : listed);
}

static char *suggest_name(const PciFunction *gpu)
{
    g_autofree char *vendor = common_name(gpu->manufacturer), *model = common_name(gpu->name);
    g_autofree char *words =
        g_strdup_printf("%.*s %.*s%s", (int)strcspn(vendor, "-"), vendor, MAX_SUGGESTED_NAME, model,
                        gpu->physical_function ? " vf" : "");
    return slug(words);
}

GPtrArray *gpu_class_suggest(const GPtrArray *gpus)
{
    GPtrArray *classes = object_array_new();
    g_autoptr(GHashTable) ids_by_name =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < gpus->len; i++) {
        PciFunction *gpu = gpus->pdata[i];
        g_autofree char *name = suggest_name(gpu);
        const char *id = g_hash_table_lookup(ids_by_name, name);
        if (id && !g_str_equal(id, gpu->id)) {
            g_autofree char *taken = g_steal_pointer(&name);
            name = g_strdup_printf("%s-%04x", taken, gpu->device);
        }
        if (!g_hash_table_insert(ids_by_name, g_strdup(name), gpu->id))
            continue;
        GpuClass *class = as_gpu_class(object_new(KIND_GPU_CLASS, NULL, name));
        texts_add(&class->spec.selector.pci_ids, gpu->id);
        class->spec.selector.function = pci_function_type(gpu);
        g_ptr_array_add(classes, class);
    }
    return classes;
}
