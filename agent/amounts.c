#include "agent/amounts.h"

#include "api/quantity.h"
#include "base/file.h"
#include "base/text.h"
#include "vm/plan.h"

enum {
    /* QEMU itself, its firmware and display, and each vCPU's thread and tables. */
    OVERHEAD_MIB = 160,
    OVERHEAD_MIB_PER_VCPU = 8,
    BYTES_PER_PAGE_TABLE_BYTE = 512,
};

/* No host has so much, and sums of it cannot overflow. */
#define MOST_COUNTED_KIB (1024 * GIB)

static const struct {
    const char *key, *noun;
} resources[RESOURCE_COUNT] = {
    { "cpu", "of CPU" },
    { "memory", "of memory" },
    { "dedicatedCores", "dedicated cores" },
    { "hugepages-2Mi", "of 2Mi hugepages" },
    { "hugepages-1Gi", "of 1Gi hugepages" },
};

Amounts amounts_of_run(const json_t *settings, const Config *config)
{
    Amounts amounts = { 0 };
    unsigned cores = settings_cores(settings), millicpu = settings_millicpu(settings);
    /* A weight is rounded up, and what it takes from the others is the rounded one. */
    if (json_at(settings, "dedicatedCores"))
        amounts.of[RESOURCE_DEDICATED_CORES] = cores;
    else
        amounts.of[RESOURCE_CPU] = MAX(millicpu, plan_cpu_shares(millicpu) * MILLICPU_PER_SHARE);

    gint64 bytes = MIN(settings_memory_kib(settings), MOST_COUNTED_KIB) * KIB;
    amounts.of[RESOURCE_MEMORY] =
        (OVERHEAD_MIB + OVERHEAD_MIB_PER_VCPU * cores) * MIB + bytes / BYTES_PER_PAGE_TABLE_BYTE;
    amounts.of[json_text_is(settings, "hugepages", "2Mi")   ? RESOURCE_HUGEPAGES_2M
               : json_text_is(settings, "hugepages", "1Gi") ? RESOURCE_HUGEPAGES_1G
                                                            : RESOURCE_MEMORY] += bytes;

    /* VFIO pins every page, so overcommit must gain nothing on it. */
    double weight = json_at(settings, "gpus") ? config->host.memory_overcommit : 1;
    amounts.of[RESOURCE_MEMORY] =
        quantity_round_up((gint64)((double)amounts.of[RESOURCE_MEMORY] * weight), MIB);
    return amounts;
}

static gint64 read_hugepages(gint64 page_bytes)
{
    g_autofree char *folder = g_strdup_printf(
        "/sys/kernel/mm/hugepages/hugepages-%" G_GINT64_FORMAT "kB", page_bytes / KIB);
    g_autofree char *count = file_read_in(folder, "nr_hugepages");
    return text_number_after(count, "") * page_bytes;
}

Amounts amounts_of_host(const Config *config)
{
    return (Amounts){ {
        [RESOURCE_CPU] = sysconf(_SC_NPROCESSORS_ONLN) * 1000,
        [RESOURCE_MEMORY] = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / MIB * MIB,
        [RESOURCE_DEDICATED_CORES] = CPU_COUNT(&config->host.dedicated_cpus),
        [RESOURCE_HUGEPAGES_2M] = read_hugepages(2 * MIB),
        [RESOURCE_HUGEPAGES_1G] = read_hugepages(GIB),
    } };
}

Amounts amounts_allocatable(Amounts capacity, const Config *config)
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

Amounts amounts_add(Amounts a, Amounts b)
{
    for (Resource each = 0; each < RESOURCE_COUNT; each++)
        a.of[each] += b.of[each];
    return a;
}

Amounts amounts_subtract(Amounts a, Amounts b)
{
    for (Resource each = 0; each < RESOURCE_COUNT; each++)
        a.of[each] -= b.of[each];
    return a;
}

Amounts amounts_most(Amounts a, Amounts b)
{
    for (Resource each = 0; each < RESOURCE_COUNT; each++)
        a.of[each] = MAX(a.of[each], b.of[each]);
    return a;
}

Amounts amounts_lack(Amounts need, Amounts have)
{
    for (Resource each = 0; each < RESOURCE_COUNT; each++)
        need.of[each] = need.of[each] > 0 ? MAX(need.of[each] - have.of[each], 0) : 0;
    return need;
}

gboolean amounts_are_zero(Amounts amounts)
{
    return memcmp(&amounts, &(Amounts){ 0 }, sizeof amounts) == 0;
}

static char *format_amount(Resource resource, gint64 amount)
{
    amount = MAX(amount, 0);
    if (resource == RESOURCE_CPU && amount % 1000)
        return g_strdup_printf("%" G_GINT64_FORMAT "m", amount);
    if (resource == RESOURCE_CPU || resource == RESOURCE_DEDICATED_CORES)
        return g_strdup_printf("%" G_GINT64_FORMAT, amount / (resource == RESOURCE_CPU ? 1000 : 1));
    return quantity_format(amount);
}

json_t *amounts_record(Amounts amounts, Amounts shown)
{
    json_t *record = json_object();
    for (Resource each = 0; each < RESOURCE_COUNT; each++) {
        g_autofree char *text = format_amount(each, amounts.of[each]);
        if (each <= RESOURCE_MEMORY || shown.of[each])
            json_put_text(record, resources[each].key, text);
    }
    return record;
}

Amounts amounts_read(const json_t *record)
{
    Amounts amounts;
    for (Resource each = 0; each < RESOURCE_COUNT; each++) {
        const char *text = json_text_at(record, resources[each].key);
        amounts.of[each] = quantity_bytes(text);
        if (each == RESOURCE_CPU)
            quantity_parse_milli(text, &amounts.of[each]);
    }
    return amounts;
}

char *amounts_tell(Amounts amounts, Amounts shown)
{
    GString *phrase = g_string_new(NULL);
    for (Resource each = 0; each < RESOURCE_COUNT; each++) {
        g_autofree char *text = format_amount(each, amounts.of[each]);
        if (shown.of[each])
            g_string_append_printf(phrase, "%s%s %s", phrase->len ? " and " : "", text,
                                   resources[each].noun);
    }
    return g_string_free(phrase, FALSE);
}
