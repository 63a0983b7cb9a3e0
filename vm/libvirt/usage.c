#include "vm/libvirt/usage.h"

#include <fnmatch.h>

/* The fields that match a pattern are summed. */
static const char *const patterns[USAGE_COUNT] = {
    [USAGE_CPU_NS] = "cpu.time",
    [USAGE_CPU_WAIT_NS] = "vcpu.*.delay",
    [USAGE_RESIDENT_KIB] = "balloon.rss",
    [USAGE_RECEIVED_BYTES] = "net.*.rx.bytes",
    [USAGE_SENT_BYTES] = "net.*.tx.bytes",
    [USAGE_RECEIVE_DROPS] = "net.*.rx.drop",
    [USAGE_SEND_DROPS] = "net.*.tx.drop",
    [USAGE_READ_BYTES] = "block.*.rd.bytes",
    [USAGE_WRITTEN_BYTES] = "block.*.wr.bytes",
    [USAGE_READS] = "block.*.rd.reqs",
    [USAGE_WRITES] = "block.*.wr.reqs",
    [USAGE_READ_NS] = "block.*.rd.times",
    [USAGE_WRITE_NS] = "block.*.wr.times",
};

static char *key_of(const char *uuid, const char *target)
{
    return g_strconcat(uuid, "/", target, NULL);
}

static Usage *add_usage(GHashTable *stats, const char *uuid, const char *target)
{
    Usage *usage = g_new0(Usage, 1);
    g_hash_table_insert(stats, key_of(uuid, target), usage);
    return usage;
}

static void add_field(Usage *usage, const virTypedParameter *field)
{
    for (UsageStat statistic = 0; statistic < USAGE_COUNT; statistic++) {
        if (fnmatch(patterns[statistic], field->field, 0) == 0) {
            usage->of[statistic] += (gint64)field->value.ul;
            usage->has[statistic] = TRUE;
        }
    }
}

/* libvirt lists each disk's fields after its "block.N.name". */
static void add_domain(GHashTable *stats, const virDomainStatsRecord *record)
{
    char uuid[VIR_UUID_STRING_BUFLEN];
    if (virDomainGetUUIDString(record->dom, uuid) != 0)
        return;
    Usage *domain = add_usage(stats, uuid, NULL), *disk = domain;
    for (int i = 0; i < record->nparams; i++) {
        const virTypedParameter *field = &record->params[i];
        if (fnmatch("block.*.name", field->field, 0) == 0)
            disk = add_usage(stats, uuid, field->value.s);
        else if (field->type == VIR_TYPED_PARAM_ULLONG)
            add_field(g_str_has_prefix(field->field, "block.") ? disk : domain, field);
    }
}

GHashTable *usage_read(virConnect *connection, GError **error)
{
    unsigned groups = VIR_DOMAIN_STATS_CPU_TOTAL | VIR_DOMAIN_STATS_VCPU |
                      VIR_DOMAIN_STATS_BALLOON | VIR_DOMAIN_STATS_INTERFACE |
                      VIR_DOMAIN_STATS_BLOCK;
    virDomainStatsRecord **records = NULL;
    int count = virConnectGetAllDomainStats(connection, groups, &records,
                                            VIR_CONNECT_GET_ALL_DOMAINS_STATS_ACTIVE |
                                                VIR_CONNECT_GET_ALL_DOMAINS_STATS_NOWAIT);
    if (count < 0) {
        fail_libvirt(error, "read the domains' statistics");
        return NULL;
    }
    GHashTable *stats = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    for (int i = 0; i < count; i++)
        add_domain(stats, records[i]);
    virDomainStatsRecordListFree(records);
    return stats;
}

const Usage *usage_find(GHashTable *stats, const char *uuid, const char *target)
{
    g_autofree char *key = key_of(uuid, target);
    return g_hash_table_lookup(stats, key);
}
