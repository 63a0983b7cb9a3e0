#include "agent/config/values.h"

#include "agent/config/listen_address.h"
#include "api/formats.h"
#include "api/quantity.h"
#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "gpu/allocate.h"
#include "model/certificate.h"

enum {
    MAX_OVERCOMMIT = 1000,
};

static gboolean fail_is_not(const SettingValue *value, const char *expected, GError **error)
{
    return fail(error, ERROR_INVALID, "%s: \"%s\" is not %s", value->name, value->text, expected);
}

static gboolean check_absolute(const char *name, const char *path, GError **error)
{
    return g_path_is_absolute(path) ||
           fail(error, ERROR_INVALID, "%s: \"%s\" must be an absolute path", name, path);
}

static gboolean check_format(const char *name, const char *format, const char *text, GError **error)
{
    g_autofree char *problem = format_check(format, text);
    return !problem || fail(error, ERROR_INVALID, "%s: %s", name, problem);
}

gboolean value_path(const SettingValue *value, gpointer field G_GNUC_UNUSED, GError **error)
{
    return check_absolute(value->name, value->text, error);
}

gboolean value_metrics_address(const SettingValue *value, gpointer field G_GNUC_UNUSED,
                               GError **error)
{
    return listen_address_check(value->name, value->text, METRICS_PORT, error);
}

gboolean value_peer_address(const SettingValue *value, gpointer field G_GNUC_UNUSED, GError **error)
{
    return listen_address_check(value->name, value->text, PEER_PORT, error);
}

gboolean value_unsigned(const SettingValue *value, gpointer field, GError **error)
{
    guint64 number = 0;
    if (!g_ascii_string_to_unsigned(value->text, 10, 1, value->max, &number, NULL))
        return fail(error, ERROR_INVALID,
                    "%s: \"%s\" is not a whole number from 1 to %u, with no unit; see man "
                    "dvpnode.conf",
                    value->name, value->text, value->max);
    *(unsigned *)field = (unsigned)number;
    return TRUE;
}

gboolean value_ratio(const SettingValue *value, gpointer field, GError **error)
{
    double *ratio = field;
    *ratio = g_ascii_strtod(value->text, NULL);
    return (text_matches(value->text, "^[0-9]+(\\.[0-9]+)?$") && *ratio >= 1 &&
            *ratio <= MAX_OVERCOMMIT) ||
           fail(error, ERROR_INVALID, "%s: \"%s\" is not a ratio from 1 to %d, such as 1.5",
                value->name, value->text, MAX_OVERCOMMIT);
}

gboolean value_accelerator(const SettingValue *value, gpointer field, GError **error)
{
    static const char *const names[] = { "auto", "kvm", "tcg", NULL };
    int choice = text_index(names, value->text);
    if (choice < 0)
        return fail_is_not(value, "auto, kvm or tcg", error);
    *(Accelerator *)field = (Accelerator)choice;
    return TRUE;
}

gboolean value_subnet(const SettingValue *value, gpointer field, GError **error)
{
    if (!value->text || subnet_parse(value->text, field, error))
        return TRUE;
    g_prefix_error(error, "%s: ", value->name);
    return FALSE;
}

gboolean value_millicpu(const SettingValue *value, gpointer field, GError **error)
{
    gint64 *millicpu = field;
    return (quantity_parse_milli(value->text, millicpu) == QUANTITY_OK && *millicpu >= 0) ||
           fail_is_not(value, "an amount of CPU, such as 2 or 500m", error);
}

gboolean value_bytes(const SettingValue *value, gpointer field, GError **error)
{
    gint64 *bytes = field;
    return (quantity_parse(value->text, bytes) == QUANTITY_OK && *bytes >= 0) ||
           fail_is_not(value, "a size, such as 2Gi", error);
}

/* Like a size in a manifest. */
gboolean value_size(const SettingValue *value, gpointer field, GError **error)
{
    *(gint64 *)field = quantity_bytes(value->text);
    return check_format(value->name, "size", value->text, error);
}

gboolean value_bandwidth(const SettingValue *value, gpointer field, GError **error)
{
    gint64 *bytes_per_s = field;
    return (quantity_parse(value->text, bytes_per_s) == QUANTITY_OK && *bytes_per_s >= MIB &&
            *bytes_per_s <= 1024 * GIB) ||
           fail_is_not(value, "a number of bytes a second from 1Mi to 1Ti, such as 640Mi", error);
}

/* A list has GKeyFile's syntax, with escapes such as "\;". */
gboolean value_list(const SettingValue *value, gpointer field, GError **error G_GNUC_UNUSED)
{
    g_autoptr(GKeyFile) file = g_key_file_new();
    g_key_file_set_value(file, "list", "items", value->text);
    GStrv list = g_key_file_get_string_list(file, "list", "items", NULL, NULL);
    for (char **each = list; each && *each; each++)
        g_strstrip(*each);
    *(GStrv *)field = list ? list : g_new0(char *, 1);
    return TRUE;
}

gboolean value_paths(const SettingValue *value, gpointer field, GError **error)
{
    value_list(value, field, error);
    for (char **path = *(GStrv *)field; *path; path++)
        if (!check_absolute(value->name, *path, error))
            return FALSE;
    return TRUE;
}

/* Returns PCI addresses, and with `allow_ids` also vendor:device IDs, in the inventory's format. */
static GStrv parse_devices(const SettingValue *value, gboolean allow_ids, GError **error)
{
    g_auto(GStrv) words = g_strsplit_set(value->text, ";, \t\r", -1);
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
            fail(error, ERROR_INVALID, "%s: %s is not a PCI address such as 0000:19:00.0%s",
                 value->name, quoted, allow_ids ? ", nor an id such as 10de:2330" : "");
            return NULL;
        }
        if (device && !g_ptr_array_find_with_equal_func(devices, device, g_str_equal, NULL))
            g_ptr_array_add(devices, g_steal_pointer(&device));
    }
    return (GStrv)g_ptr_array_free(g_steal_pointer(&devices), FALSE);
}

gboolean value_gpus(const SettingValue *value, gpointer field, GError **error)
{
    GStrv *devices = field;
    *devices = parse_devices(value, TRUE, error);
    return *devices != NULL;
}

gboolean value_dedicated_cpus(const SettingValue *value, gpointer field, GError **error)
{
    HostSettings *host = field;
    if (!cpu_list_parse(value->text, &host->dedicated_cpus))
        return fail_is_not(value, "a list of CPUs, such as 4-7,12", error);
    if (!value->text)
        return TRUE;

    g_autofree char *online = file_read_in("/sys/devices/system/cpu", "online");
    cpu_set_t shared, absent = host->dedicated_cpus;
    cpu_list_parse(online, &shared);
    cpu_list_remove(&absent, &shared);
    cpu_list_remove(&shared, &host->dedicated_cpus);
    if (CPU_COUNT(&absent) || !CPU_COUNT(&shared))
        return fail(error, ERROR_INVALID,
                    "%s: this host has the CPUs %s; list some of them, and leave at least one",
                    value->name, online ? online : "that sysfs lists");
    host->shared_cpus = cpu_list_format(&shared);
    return TRUE;
}

gboolean value_disk_dir(const SettingValue *value, gpointer field, GError **error)
{
    if (!check_format(value->name, "name", value->key, error) ||
        !check_absolute(value->name, value->text, error))
        return FALSE;
    g_hash_table_insert(*(GHashTable **)field, g_strdup(value->key),
                        g_canonicalize_filename(value->text, "/"));
    return TRUE;
}

gboolean value_gpu_set(const SettingValue *value, gpointer field, GError **error)
{
    GpuSet *set = g_new(GpuSet, 1);
    *set = (GpuSet){ g_strdup(value->key), parse_devices(value, FALSE, error) };
    g_ptr_array_add(*(GPtrArray **)field, set);
    return set->addresses &&
           (*set->addresses || fail(error, ERROR_INVALID,
                                    "%s: is empty; list the addresses of its GPUs", value->name));
}
