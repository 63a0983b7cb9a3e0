#include "gpu/host.h"

#include "base/file.h"
#include "base/text.h"

#define NODES "/sys/devices/system/node"

enum {
    MOST_ADDRESS_BITS = 52,
};

static void node_clear(gpointer node)
{
    g_free(((NumaNode *)node)->cpus);
}

GpuHost *gpu_host_new(void)
{
    GpuHost *host = g_new(GpuHost, 1);
    *host = (GpuHost){ g_array_new(FALSE, FALSE, sizeof(NumaNode)), MOST_ADDRESS_BITS };
    g_array_set_clear_func(host->nodes, node_clear);
    return host;
}

static unsigned count_cpus(const char *list)
{
    unsigned count = 0;
    for (char *at = (char *)list; at && g_ascii_isdigit(*at); at += *at == ',') {
        guint64 first = g_ascii_strtoull(at, &at, 10);
        guint64 last = *at == '-' ? g_ascii_strtoull(at + 1, &at, 10) : first;
        count += (unsigned)(last - first + 1);
    }
    return count;
}

static NumaNode read_node(const char *name)
{
    g_autofree char *folder = g_build_filename(NODES, name, NULL);
    g_autofree char *memory = file_read_in(folder, "meminfo");
    char *cpus = file_read_in(folder, "cpulist");
    return (NumaNode){
        .id = (int)text_number_after(name, "node"),
        .cpus = cpus,
        .cpu_count = count_cpus(cpus),
        .total_kib = text_number_after(memory, "MemTotal:"),
        .available_kib = text_number_after(memory, "MemFree:") +
                         text_number_after(memory, "Active(file):") +
                         text_number_after(memory, "Inactive(file):"),
    };
}

GpuHost *gpu_host_read(gboolean kvm)
{
    GpuHost *host = gpu_host_new();
    g_autoptr(GDir) folder = g_dir_open(NODES, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        if (!text_matches(name, "^node[0-9]+$"))
            continue;
        NumaNode node = read_node(name);
        g_array_append_val(host->nodes, node);
    }
    g_autofree char *cpuinfo = kvm ? file_read_in("/proc", "cpuinfo") : NULL;
    gint64 bits = text_number_after(cpuinfo, "address sizes\t:");
    if (bits)
        host->cpu_address_bits = (unsigned)bits;
    return host;
}

void gpu_host_free(GpuHost *host)
{
    g_array_unref(host->nodes);
    g_free(host);
}

static NumaNode *find_node(const GpuHost *host, int id)
{
    for (guint i = 0; i < host->nodes->len; i++)
        if (g_array_index(host->nodes, NumaNode, i).id == id)
            return &g_array_index(host->nodes, NumaNode, i);
    return NULL;
}

NumaNode gpu_host_node(const GpuHost *host, int id)
{
    const NumaNode *node = find_node(host, id);
    return node ? *node : (NumaNode){ .id = id };
}

void gpu_host_promise(GpuHost *host, int id, gint64 memory_kib)
{
    NumaNode *node = find_node(host, id);
    if (node) {
        node->promised_kib += memory_kib;
        node->available_kib = CLAMP(node->total_kib - node->promised_kib, 0, node->available_kib);
    }
}
