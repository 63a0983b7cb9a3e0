/* Metrics of the resources that VMs compete for: CPU, memory, addresses and storage. */
#include <sys/statvfs.h>

#include "agent/controllers/network/address.h"
#include "agent/host/allocator.h"
#include "agent/host/nat.h"
#include "agent/metrics/page.h"
#include "api/quantity.h"
#include "api/status.h"

static const struct {
    const char *name, *unit;
    double per_unit;
} resource_table[RESOURCE_COUNT] = {
    [RESOURCE_CPU] = { "cpu", "core", 1000 },
    [RESOURCE_MEMORY] = { "memory", "byte", 1 },
    [RESOURCE_DEDICATED_CORES] = { "dedicated_cpu", "core", 1 },
    [RESOURCE_HUGEPAGES_2M] = { "hugepages_2Mi", "byte", 1 },
    [RESOURCE_HUGEPAGES_1G] = { "hugepages_1Gi", "byte", 1 },
};

static void write_resources(Exposition *out, const char *name, const char *help,
                            ResourceList resources)
{
    expose_family(out, name, help);
    for (Resource each = 0; each < RESOURCE_COUNT; each++)
        expose_sample(out, (double)resources.of[each] / resource_table[each].per_unit, "resource",
                      resource_table[each].name, "unit", resource_table[each].unit, NULL);
}

static void write_addresses(Exposition *out, const HostState *host)
{
    Subnet subnet = nat_subnet(host);
    expose_value(out, "dvpnode_network_addresses", "Addresses that the NAT network has for guests.",
                 subnet_last_guest(subnet) - subnet_first_guest(subnet) + 1);
    expose_value(out, "dvpnode_network_addresses_held", "NAT addresses that are in use.",
                 address_count_held(host));
}

static void write_space(Exposition *out, const GPtrArray *classes, GHashTable *space,
                        gboolean only_free)
{
    for (guint i = 0; space && i < classes->len; i++) {
        const char *path = as_storage_class(classes->pdata[i])->status.path;
        const struct statvfs *found = path ? g_hash_table_lookup(space, path) : NULL;
        if (found)
            expose_sample(out,
                          (double)found->f_frsize *
                              (double)(only_free ? found->f_bavail : found->f_blocks),
                          "storage_class", object_name(classes->pdata[i]), NULL);
    }
}

static void write_capacity(Exposition *out, const Volume *disk)
{
    const char *capacity = disk->status.capacity;
    if (capacity)
        expose_sample(out, (double)quantity_bytes(capacity), "namespace", object_namespace(disk),
                      "disk", object_name(disk), "storage_class", disk->status.storage_class_name,
                      NULL);
}

static void write_storage(Exposition *out, const Runtime *runtime, GHashTable *space)
{
    g_autoptr(GPtrArray) classes = store_list(runtime->store, KIND_STORAGE_CLASS, NULL);
    expose_family(out, "dvpnode_storage_ready",
                  "Whether the storage class's directory is available.");
    for (guint i = 0; i < classes->len; i++)
        expose_sample(out, condition_is_true(classes->pdata[i], "Ready"), "storage_class",
                      object_name(classes->pdata[i]), NULL);
    expose_family(out, "dvpnode_storage_size_bytes",
                  "The size of the storage class's file system.");
    write_space(out, classes, space, FALSE);
    expose_family(out, "dvpnode_storage_free_bytes", "Free space that guests can still use.");
    write_space(out, classes, space, TRUE);

    expose_family(out, "dvpnode_disk_capacity_bytes", "The size of a disk, as its guest sees it.");
    g_autoptr(GPtrArray) disks = store_list(runtime->store, KIND_DISK, NULL);
    for (guint i = 0; i < disks->len; i++)
        write_capacity(out, disks->pdata[i]);
}

void metrics_write_host(Exposition *out, const HostState *host, GHashTable *space)
{
    ResourceAllocator *allocator = host->allocator;
    write_resources(out, "dvpnode_host_capacity", "The host's total resources.",
                    allocator_capacity(allocator));
    write_resources(out, "dvpnode_host_allocatable", "Resources that can be allocated to VMs.",
                    allocator_allocatable(allocator));
    write_resources(out, "dvpnode_host_allocated", "Resources that are allocated to VMs.",
                    allocator_allocated(allocator));
    expose_value(out, "dvpnode_host_waiting_machines", "VMs that are waiting for resources.",
                 allocator_count_waiting(allocator));
    if (subnet_is_known(nat_subnet(host)))
        write_addresses(out, host);
    write_storage(out, host->runtime, space);
}
