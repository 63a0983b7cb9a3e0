#include "gpu/host.h"

#include "base/file.h"
#include "base/text.h"
#include "model/cpu.h"
#include "model/cpu_list.h"

#define NODES "/sys/devices/system/node"

static void node_clear(gpointer node)
{
    g_free(((NumaNode *)node)->cpus);
}

GpuHost *gpu_host_new(void)
{
    GpuHost *host = g_new(GpuHost, 1);
    *host = (GpuHost){ g_array_new(FALSE, FALSE, sizeof(NumaNode)), cpu_address_bits(FALSE) };
    g_array_set_clear_func(host->nodes, node_clear);
    return host;
}

static unsigned count_cpus(const char *list)
{
    cpu_set_t cpus;
    cpu_list_parse(list, &cpus);
    return (unsigned)CPU_COUNT(&cpus);
}

static NumaNode read_node(const char *name)
{
    g_autofree char *dir = g_build_filename(NODES, name, NULL);
    g_autofree char *memory = file_read_in(dir, "meminfo");
    char *cpus = file_read_in(dir, "cpulist");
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
    g_autoptr(GDir) dir = g_dir_open(NODES, 0, NULL);
    for (const char *name; dir && (name = g_dir_read_name(dir));) {
        if (!text_matches(name, "^node[0-9]+$"))
            continue;
        NumaNode node = read_node(name);
        g_array_append_val(host->nodes, node);
    }
    host->cpu_address_bits = cpu_address_bits(kvm);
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

void gpu_host_reserve_memory(GpuHost *host, int id, gint64 memory_kib)
{
    NumaNode *node = find_node(host, id);
    if (node) {
        node->reserved_kib += memory_kib;
        node->available_kib = CLAMP(node->total_kib - node->reserved_kib, 0, node->available_kib);
    }
}
