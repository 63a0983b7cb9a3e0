#include "gpu/processes.h"

#include "base/file.h"
#include "base/text.h"
#include "gpu/scan.h"

/* These nodes cannot be mapped to switches, so any open one marks all switches as busy. */
#define NVSWITCH_NODES "/dev/nvidia-nvswitch"

/* Uses readlink, because stat could hang on a file of an unreachable server. */
static void add_open_nodes(GHashTable *pids, const char *pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%s/fd", pid);
    g_autoptr(GDir) dir = g_dir_open(path, 0, NULL);
    for (const char *name; dir && (name = g_dir_read_name(dir));) {
        g_autofree char *link = g_build_filename(path, name, NULL);
        g_autofree char *node = g_file_read_link(link, NULL);
        if (node && g_str_has_prefix(node, "/dev/"))
            g_hash_table_insert(
                pids, g_strdup(g_str_has_prefix(node, NVSWITCH_NODES) ? NVSWITCH_NODES : node),
                g_strdup(pid));
    }
}

/* Returns a map from each open device node to the PID of one process that has it open. */
static GHashTable *list_open_nodes(void)
{
    GHashTable *pids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GDir) processes = g_dir_open("/proc", 0, NULL);
    for (const char *name; processes && (name = g_dir_read_name(processes));)
        if (g_ascii_isdigit(*name))
            add_open_nodes(pids, name);
    return pids;
}

/* NVIDIA's driver does not list its device nodes in sysfs. */
static char *nvidia_node(const PciFunction *function)
{
    if (pci_is_nvswitch(function) && function->driver && !pci_is_on_vfio(function))
        return g_strdup(NVSWITCH_NODES);
    if (g_strcmp0(function->driver, "nvidia") != 0)
        return NULL;
    g_autofree char *dir = g_strconcat("/proc/driver/nvidia/gpus/", function->address, NULL);
    g_autofree char *information = file_read_in(dir, "information");
    return information ? g_strdup_printf("/dev/nvidia%d",
                                         (int)text_number_after(information, "Device Minor:"))
                       : NULL;
}

static char *describe_process(GHashTable *pids, const char *node)
{
    const char *pid = node ? g_hash_table_lookup(pids, node) : NULL;
    if (!pid)
        return NULL;
    g_autofree char *dir = g_strconcat("/proc/", pid, NULL);
    g_autofree char *command = file_read_in(dir, "comm");
    g_autofree char *printable = text_printable(command ? command : "gone", "");
    return g_strdup_printf("process %s (%s) has %s open", pid, printable, node);
}

GHashTable *gpu_find_processes(const GPtrArray *functions)
{
    GHashTable *found = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GHashTable) pids = functions->len ? list_open_nodes() : NULL;
    for (guint i = 0; i < functions->len; i++) {
        const PciFunction *function = functions->pdata[i];
        g_autofree char *driver_node = nvidia_node(function);
        g_auto(GStrv) nodes = scan_device_nodes(function);
        char *message = describe_process(pids, driver_node);
        for (char **node = nodes; !message && *node; node++)
            message = describe_process(pids, *node);
        if (message)
            g_hash_table_insert(found, g_strdup(function->address), message);
    }
    return found;
}
