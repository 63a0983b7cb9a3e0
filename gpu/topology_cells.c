/* Plans the guest's NUMA cells: one for each host node that has any of the VM's GPUs. */
#include "api/quantity.h"
#include "gpu/topology.h"

static unsigned count_gpus(const GpuTree *branch)
{
    unsigned count = branch->kind == TREE_DEVICE && pci_is_gpu(branch->first);
    for (guint i = 0; i < branch->children->len; i++)
        count += count_gpus(branch->children->pdata[i]);
    return count;
}

static void add_compromise(GuestTopology *guest_topology, char *compromise)
{
    g_ptr_array_add(guest_topology->warnings, compromise);
}

/* Each cell needs a vCPU. If there are too few, the nodes with the fewest GPUs get no cell. */
static GPtrArray *choose_nodes(GuestTopology *guest_topology, const GpuTree *tree, unsigned max)
{
    GPtrArray *nodes = g_ptr_array_new();
    for (guint i = 0; i < tree->children->len; i++) {
        GpuTree *node = tree->children->pdata[i];
        if (node->first->numa_node != PCI_UNKNOWN && count_gpus(node))
            g_ptr_array_add(nodes, node);
    }
    if (nodes->len > max)
        add_compromise(
            guest_topology,
            g_strdup_printf("its GPUs are on %u NUMA nodes, and it has vCPUs for only %u, so "
                            "some GPUs appear on the wrong node",
                            nodes->len, max));
    while (nodes->len > max) {
        guint min = 0;
        for (guint i = 1; i < nodes->len; i++)
            if (count_gpus(nodes->pdata[i]) <= count_gpus(nodes->pdata[min]))
                min = i;
        g_ptr_array_remove_index(nodes, min);
    }
    return nodes;
}

static void bind_cell(GuestTopology *guest_topology, GuestCell *cell, const NumaNode *node,
                      gboolean hugepages)
{
    if (cell->vcpus <= node->cpu_count)
        cell->host_cpus = g_strdup(node->cpus);
    else
        add_compromise(
            guest_topology,
            g_strdup_printf("NUMA node %d has %u CPUs for %u vCPUs, so those vCPUs are not pinned",
                            node->id, node->cpu_count, cell->vcpus));

    if (!hugepages && cell->memory_kib <= node->available_kib)
        return;
    /* The kernel refuses to prefer a node that has no memory at all. */
    cell->binding = node->total_kib ? BINDING_PREFERRED : BINDING_NONE;
    /* Hugepages are accounted for the whole host, so a node may be short of them. */
    if (hugepages)
        return;
    add_compromise(
        guest_topology,
        g_strdup_printf("NUMA node %d lacks the %" G_GINT64_FORMAT
                        " MiB of free memory for its cell, so other nodes supply the rest",
                        node->id, cell->memory_kib / KIB));
}

void topology_plan_cells(GuestTopology *guest_topology, const GpuTree *tree, const GpuGuest *guest,
                         const GpuHost *host)
{
    /* libvirt rounds each cell up to whole MiB. */
    gint64 unit_kib = MAX(guest->hugepage_kib, KIB), units = guest->memory_kib / unit_kib;
    g_autoptr(GPtrArray) nodes =
        choose_nodes(guest_topology, tree, (unsigned)MIN(guest->cores, units));
    CpuTopology topology = cpu_topology_across(guest->cores, nodes->len);

    unsigned vcpus_left = (unsigned)(topology.sockets * topology.cores_per_socket);
    gint64 memory_left_kib = guest->memory_kib;
    for (guint i = 0, first_vcpu = 0; i < nodes->len; i++) {
        unsigned cells_left = nodes->len - i;
        NumaNode node = gpu_host_node(host, ((GpuTree *)nodes->pdata[i])->first->numa_node);
        GuestCell cell = {
            .host_node = node.id,
            .first_vcpu = first_vcpu,
            .vcpus = (vcpus_left + cells_left - 1) / cells_left,
            .memory_kib = cells_left > 1 ? units / nodes->len * unit_kib : memory_left_kib,
        };
        bind_cell(guest_topology, &cell, &node, guest->hugepage_kib != 0);
        g_array_append_val(guest_topology->cells, cell);
        first_vcpu += cell.vcpus;
        vcpus_left -= cell.vcpus;
        memory_left_kib -= cell.memory_kib;
    }
}
