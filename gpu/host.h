/* The host's NUMA nodes and CPU address width, which a guest's topology depends on. */
#pragma once

#include <glib.h>

typedef struct {
    int id;
    char *cpus; /* "0-47,96-143" */
    unsigned cpu_count;
    gint64 total_kib;
    gint64 reserved_kib;
    gint64 available_kib; /* Free memory plus reclaimable page cache. */
} NumaNode;

typedef struct {
    GArray *nodes;
    unsigned cpu_address_bits;
} GpuHost;

/* Creates a host with no NUMA nodes and the address width of an emulated CPU. */
GpuHost *gpu_host_new(void);

/* Reads this host. Its CPU limits the address width only with `kvm`. */
GpuHost *gpu_host_read(gboolean kvm);

void gpu_host_free(GpuHost *host);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GpuHost, gpu_host_free)

/* Returns a node with no CPUs and no memory if the host has no node `id`. */
NumaNode gpu_host_node(const GpuHost *host, int id);

/* Accounts for memory that another guest has bound to the node but may not have touched yet. */
void gpu_host_reserve_memory(GpuHost *host, int id, gint64 memory_kib);
