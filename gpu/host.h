#pragma once

#include <glib.h>

typedef struct {
    int id;
    char *cpus; /* "0-47,96-143" */
    unsigned cpu_count;
    gint64 total_kib;
    gint64 reserved_kib;
    gint64 available_kib; /* What is free, or a cache that the kernel can drop. */
} NumaNode;

/* What a guest's layout depends on, apart from the devices. */
typedef struct {
    GArray *nodes;
    unsigned cpu_address_bits;
} GpuHost;

/* With no nodes, and the address bits of an emulated CPU. */
GpuHost *gpu_host_new(void);

/* Without `kvm`, the host's CPU sets no limit. */
GpuHost *gpu_host_read(gboolean kvm);

void gpu_host_free(GpuHost *host);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GpuHost, gpu_host_free)

/* A node that the host does not list has neither CPUs nor memory. */
NumaNode gpu_host_node(const GpuHost *host, int id);

/* Counts memory that another guest is bound to, and may not have touched yet. */
void gpu_host_reserve_memory(GpuHost *host, int id, gint64 memory_kib);
