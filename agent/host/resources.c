#include "agent/host/resources.h"

#include "api/quantity.h"
#include "base/file.h"
#include "base/text.h"
#include "vm/settings.h"

ResourceList resources_of_run(const Settings *settings, const Config *config)
{
    settings = OR_EMPTY(settings);
    const char *fraction = settings->cpu.core_fraction;
    ResourceList resources = resources_of_size((MachineSize){
        .cores = settings_cores(settings),
        .percent = fraction ? (unsigned)text_number_after(fraction, "") : 100,
        .memory_bytes = quantity_bytes(settings->memory.size),
        .dedicated = settings->dedicated_cores,
        .hugepages = settings->hugepages,
    });
    /* VFIO pins every page, so the weight cancels the memory overcommit for a VM with GPUs. */
    double weight = settings->gpus.len ? config->host.memory_overcommit : 1;
    resources.of[RESOURCE_MEMORY] =
        quantity_round_up((gint64)((double)resources.of[RESOURCE_MEMORY] * weight), MIB);
    return resources;
}

static gint64 read_hugepages(gint64 page_bytes)
{
    g_autofree char *dir = g_strdup_printf(
        "/sys/kernel/mm/hugepages/hugepages-%" G_GINT64_FORMAT "kB", page_bytes / KIB);
    g_autofree char *count = file_read_in(dir, "nr_hugepages");
    return text_number_after(count, "") * page_bytes;
}

ResourceList resources_of_host(const Config *config)
{
    return (ResourceList){ {
        [RESOURCE_CPU] = sysconf(_SC_NPROCESSORS_ONLN) * 1000,
        [RESOURCE_MEMORY] = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / MIB * MIB,
        [RESOURCE_DEDICATED_CORES] = CPU_COUNT(&config->host.dedicated_cpus),
        [RESOURCE_HUGEPAGES_2M] = read_hugepages(2 * MIB),
        [RESOURCE_HUGEPAGES_1G] = read_hugepages(GIB),
    } };
}

ResourceList resources_allocatable(ResourceList capacity, const Config *config)
{
    const HostSettings *host = &config->host;
    gint64 *of = capacity.of;
    gint64 millicpu =
        of[RESOURCE_CPU] - of[RESOURCE_DEDICATED_CORES] * 1000 - host->reserved_millicpu;
    gint64 bytes = of[RESOURCE_MEMORY] - of[RESOURCE_HUGEPAGES_2M] - of[RESOURCE_HUGEPAGES_1G] -
                   host->reserved_memory_bytes;
    of[RESOURCE_CPU] = (gint64)((double)MAX(millicpu, 0) * host->cpu_overcommit);
    of[RESOURCE_MEMORY] = (gint64)((double)MAX(bytes, 0) * host->memory_overcommit) / MIB * MIB;
    return capacity;
}
