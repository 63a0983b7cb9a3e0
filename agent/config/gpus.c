#include "agent/config/gpus.h"

#include "base/error.h"
#include "base/text.h"
#include "gpu/allocate.h"

enum {
    /* The kernel waits 65 s for a card to come back from its reset. */
    DEFAULT_VFIO_TIMEOUT_S = 90,
    MAX_VFIO_TIMEOUT_S = 3600,
};

static void gpu_set_free(gpointer data)
{
    GpuSet *set = data;
    g_free(set->name);
    g_strfreev(set->addresses);
    g_free(set);
}

/* Returns PCI addresses, and with `allow_ids` also vendor:device IDs, in the inventory's format. */
static GStrv read_devices(GKeyFile *file, const char *group, const char *key, gboolean allow_ids,
                          GError **error)
{
    g_autofree char *text = g_key_file_get_value(file, group, key, NULL);
    g_auto(GStrv) words = g_strsplit_set(text ? text : "", ";, \t\r", -1);
    g_autoptr(GPtrArray) devices = g_ptr_array_new_null_terminated(1, g_free, TRUE);
    for (char **word = words; *word; word++) {
        PciAddress address;
        g_autofree char *quoted = text_quote(*word);
        g_autofree char *device =
            pci_address_parse(*word, &address) ? pci_address_format(address)
            : allow_ids && text_matches(*word, "^(?i)[0-9a-f]{4}:[0-9a-f]{4}$")
                ? g_ascii_strdown(*word, -1)
                : NULL;
        if (**word && !device) {
            fail(error, ERROR_INVALID, "[%s] %s: %s is not a PCI address such as 0000:19:00.0%s",
                 group, key, quoted, allow_ids ? ", nor an id such as 10de:2330" : "");
            return NULL;
        }
        if (device && !g_ptr_array_find_with_equal_func(devices, device, g_str_equal, NULL))
            g_ptr_array_add(devices, g_steal_pointer(&device));
    }
    return (GStrv)g_ptr_array_free(g_steal_pointer(&devices), FALSE);
}

gboolean config_read_gpus(Config *config, GKeyFile *file, GError **error)
{
    config->gpu_sets = g_ptr_array_new_with_free_func(gpu_set_free);
    g_auto(GStrv) names = g_key_file_get_keys(file, GPU_SETS_GROUP, NULL, NULL);
    for (char **name = names; name && *name; name++) {
        GpuSet *set = g_new(GpuSet, 1);
        *set = (GpuSet){ g_strdup(*name), read_devices(file, GPU_SETS_GROUP, *name, FALSE, error) };
        g_ptr_array_add(config->gpu_sets, set);
        if (!set->addresses)
            return FALSE;
        if (!*set->addresses)
            return fail(error, ERROR_INVALID,
                        "[" GPU_SETS_GROUP "] %s: is empty; list the addresses of its GPUs", *name);
    }
    config->reserved_gpus = read_devices(file, "gpus", "reserved", TRUE, error);
    config->vfio_timeout_s = DEFAULT_VFIO_TIMEOUT_S;
    return config->reserved_gpus &&
           config_read_unsigned(file, "gpus", "handover_timeout", MAX_VFIO_TIMEOUT_S,
                                &config->vfio_timeout_s, error);
}
