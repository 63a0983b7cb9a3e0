#include "model/resources.h"

#include "api/quantity.h"
#include "model/cpu.h"
#include "model/fraction.h"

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

Amounts amounts_of_size(MachineSize size)
{
    Amounts amounts = { 0 };
    FractionSteps steps = fraction_steps(size.policy);
    unsigned millicpu = size.cores * (size.percent ? size.percent : fraction_start(&steps)) * 10;
    /* A weight is rounded up, and what it takes from the others is the rounded one. */
    if (size.dedicated)
        amounts.of[RESOURCE_DEDICATED_CORES] = size.cores;
    else
        amounts.of[RESOURCE_CPU] = MAX(millicpu, cpu_shares(millicpu) * MILLICPU_PER_SHARE);

    gint64 bytes = MIN(quantity_round_up(size.memory_bytes, KIB) / KIB, MOST_COUNTED_KIB) * KIB;
    amounts.of[RESOURCE_MEMORY] = (OVERHEAD_MIB + OVERHEAD_MIB_PER_VCPU * size.cores) * MIB +
                                  bytes / BYTES_PER_PAGE_TABLE_BYTE;
    amounts.of[g_strcmp0(size.hugepages, "2Mi") == 0   ? RESOURCE_HUGEPAGES_2M
               : g_strcmp0(size.hugepages, "1Gi") == 0 ? RESOURCE_HUGEPAGES_1G
                                                       : RESOURCE_MEMORY] += bytes;
    amounts.of[RESOURCE_MEMORY] = quantity_round_up(amounts.of[RESOURCE_MEMORY], MIB);
    return amounts;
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
