#include "agent/config/host.h"

#include "api/quantity.h"
#include "base/error.h"
#include "base/file.h"
#include "base/text.h"

enum {
    MAX_OVERCOMMIT = 1000,
    MAX_SECONDS = 365 * 24 * 3600,
};

static gboolean read_overcommit(GKeyFile *file, const char *key, double *ratio, GError **error)
{
    g_autofree char *text = config_read_text(file, "host", key, "1");
    *ratio = g_ascii_strtod(text, NULL);
    return (text_matches(text, "^[0-9]+(\\.[0-9]+)?$") && *ratio >= 1 &&
            *ratio <= MAX_OVERCOMMIT) ||
           fail(error, ERROR_INVALID, "[host] %s: \"%s\" is not a ratio from 1 to %d, such as 1.5",
                key, text, MAX_OVERCOMMIT);
}

static gboolean read_reserved(HostSettings *host, GKeyFile *file, GError **error)
{
    g_autofree char *cpu = config_read_text(file, "host", "reserved_cpu", "500m");
    g_autofree char *memory = config_read_text(file, "host", "reserved_memory", "1Gi");
    if (quantity_parse_milli(cpu, &host->reserved_millicpu) != QUANTITY_OK ||
        host->reserved_millicpu < 0)
        return fail(error, ERROR_INVALID,
                    "[host] reserved_cpu: \"%s\" is not an amount of CPU, such as 2 or 500m", cpu);
    return (quantity_parse(memory, &host->reserved_memory_bytes) == QUANTITY_OK &&
            host->reserved_memory_bytes >= 0) ||
           fail(error, ERROR_INVALID, "[host] reserved_memory: \"%s\" is not a size, such as 2Gi",
                memory);
}

static gboolean read_dedicated_cpus(HostSettings *host, GKeyFile *file, GError **error)
{
    g_autofree char *text = config_read_text(file, "host", "dedicated_cpus", NULL);
    if (!cpu_list_parse(text, &host->dedicated_cpus))
        return fail(error, ERROR_INVALID,
                    "[host] dedicated_cpus: \"%s\" is not a list of CPUs, such as 4-7,12", text);
    if (!text)
        return TRUE;

    g_autofree char *online = file_read_in("/sys/devices/system/cpu", "online");
    cpu_set_t shared, absent = host->dedicated_cpus;
    cpu_list_parse(online, &shared);
    cpu_list_remove(&absent, &shared);
    cpu_list_remove(&shared, &host->dedicated_cpus);
    if (CPU_COUNT(&absent) || !CPU_COUNT(&shared))
        return fail(error, ERROR_INVALID,
                    "[host] dedicated_cpus: this host has the CPUs %s; list some of them, and "
                    "leave at least one",
                    online ? online : "that sysfs lists");
    host->shared_cpus = cpu_list_format(&shared);
    return TRUE;
}

gboolean config_read_host(Config *config, GKeyFile *file, GError **error)
{
    HostSettings *host = &config->host;
    host->parallel_starts = 4;
    host->autoscale_interval_s = 10;
    config->keep_events_s = config->keep_operations_s = config->keep_etcd_disks_s = 24 * 3600;

    return read_reserved(host, file, error) && read_dedicated_cpus(host, file, error) &&
           read_overcommit(file, "cpu_overcommit", &host->cpu_overcommit, error) &&
           read_overcommit(file, "memory_overcommit", &host->memory_overcommit, error) &&
           config_read_unsigned(file, "host", "parallel_starts", 1000, &host->parallel_starts,
                                error) &&
           config_read_unsigned(file, "host", "autoscale_interval", 3600,
                                &host->autoscale_interval_s, error) &&
           config_read_unsigned(file, "agent", "keep_events", MAX_SECONDS, &config->keep_events_s,
                                error) &&
           config_read_unsigned(file, "agent", "keep_operations", MAX_SECONDS,
                                &config->keep_operations_s, error) &&
           config_read_unsigned(file, "agent", "keep_etcd_disks", MAX_SECONDS,
                                &config->keep_etcd_disks_s, error);
}
