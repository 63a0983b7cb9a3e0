/* Implements domain_read_info, which reads the state of a domain into a DomainInfo. */
#include <fcntl.h>

#include "base/file.h"
#include "vm/libvirt/domain.h"
#include "vm/libvirt/handle.h"

/* The end of QEMU's command line in the log. QEMU's own output follows it. */
#define LAST_ARGUMENT "-msg timestamp=on\n"

enum {
    LOG_TAIL_BYTES = 4096,
    LOG_TAIL_LINES = 5,
};

static char *ipv4_address_of(const virDomainInterface *nic)
{
    for (unsigned i = 0; i < nic->naddrs; i++)
        if (nic->addrs[i].type == VIR_IP_ADDR_TYPE_IPV4 &&
            g_hostname_is_ip_address(nic->addrs[i].addr) &&
            !g_str_has_prefix(nic->addrs[i].addr, "169.254."))
            return g_strdup(nic->addrs[i].addr);
    return NULL;
}

static char *find_address(virDomain *domain, const char *mac, unsigned source)
{
    virDomainInterface **nics = NULL;
    int count = virDomainInterfaceAddresses(domain, &nics, source, 0);
    char *address = NULL;
    for (int i = 0; i < count; i++) {
        if (!address && g_strcmp0(nics[i]->hwaddr, mac) == 0)
            address = ipv4_address_of(nics[i]);
        virDomainInterfaceFree(nics[i]);
    }
    free(nics);
    return address;
}

void domain_info_clear(DomainInfo *info)
{
    g_free(info->definition);
    g_free(info->log_tail);
    g_free(info->settings_digest);
    typed_free(info->live);
    g_strfreev(info->disk_serials);
    g_free(info->loader);
    g_free(info->nvram_template);
    g_free(info->address);
    *info = (DomainInfo){ 0 };
}

/* Returns the CPU time used plus the time that the vCPUs spent waiting for a CPU. */
static gint64 read_cpu_demand_ns(virDomain *domain)
{
    virDomainStatsRecord **records = NULL;
    if (virDomainListGetStats((virDomain *[]){ domain, NULL },
                              VIR_DOMAIN_STATS_CPU_TOTAL | VIR_DOMAIN_STATS_VCPU, &records, 0) < 0)
        return 0;

    gint64 total_ns = 0;
    for (int i = 0; records[0] && i < records[0]->nparams; i++) {
        const virTypedParameter *param = &records[0]->params[i];
        if (g_str_equal(param->field, "cpu.time") || g_str_has_suffix(param->field, ".delay"))
            total_ns += (gint64)param->value.ul;
    }
    virDomainStatsRecordListFree(records);
    return total_ns;
}

static LiveDomain *read_live_domain(xmlDoc *xml)
{
    gint64 vcpus = xml_query_number(xml, "/domain/vcpu/@current");
    return typed_dup(&(LiveDomain){
        .vcpus = vcpus ? vcpus : xml_query_number(xml, "/domain/vcpu"),
        .cpu_shares = xml_query_number(xml, "/domain/cputune/shares"),
        .cpu_quota =
            xml_query_number(xml, "sum(/domain/cputune/*[contains(name(), 'quota')][. > 0])"),
        .memory_kib = xml_query_number(xml, "/domain/memory"),
        .devices = xml_query_number(xml, "count(/domain/devices/*)"),
    });
}

static void read_running(const DomainHandle *handle, const DomainQuery *query, DomainInfo *info)
{
    g_autofree char *type = xml_query(handle->xml, "/domain/@type");
    info->kvm = g_strcmp0(type, "kvm") == 0;
    info->guest_agent_connected = handle_has_guest_agent(handle);
    info->settings_digest = xml_query(handle->xml, DOMAIN_METADATA_XPATH "/@plan");
    info->live = read_live_domain(handle->xml);
    info->disk_serials = handle_disk_serials(handle);
    info->memory_kib = xml_query_number(handle->xml, "/domain/memory");
    info->loader = xml_query(handle->xml, "/domain/os/loader[@type='pflash']");
    info->nvram_template = xml_query(handle->xml, "/domain/os/nvram/@template");
    if (query->mac && info->state == DOMAIN_RUNNING)
        info->address =
            find_address(handle->domain, query->mac,
                         info->guest_agent_connected ? VIR_DOMAIN_INTERFACE_ADDRESSES_SRC_AGENT
                                                     : VIR_DOMAIN_INTERFACE_ADDRESSES_SRC_ARP);
    if (query->cpu_demand) {
        info->cpu_demand_ns = read_cpu_demand_ns(handle->domain);
        info->measured_us = g_get_monotonic_time();
    }
}

static gboolean read_definition(virConnect *connection, const DomainHandle *handle,
                                DomainInfo *info, GError **error)
{
    int persistent = virDomainIsPersistent(handle->domain), autostart = FALSE;
    if (!persistent)
        return TRUE;

    g_autofree char *text = virDomainGetXMLDesc(handle->domain, VIR_DOMAIN_XML_INACTIVE);
    if (!text || virDomainGetAutostart(handle->domain, &autostart) != 0 ||
        virConnectGetLibVersion(connection, &info->libvirt_version) != 0)
        return fail_libvirt(error, "read the domain's definition");
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
    info->definition = g_strdup_printf("%.16s%s", hash, autostart ? "+autostart" : "");
    return TRUE;
}

static char *read_log_tail(const char *domain_name)
{
    g_autofree char *path = g_strconcat("/var/log/libvirt/qemu/", domain_name, ".log", NULL);
    g_auto(Descriptor) fd = open(path, O_RDONLY | O_CLOEXEC);
    char text[LOG_TAIL_BYTES + 1] = "";
    if (fd < 0 ||
        pread(fd, text, LOG_TAIL_BYTES, MAX(lseek(fd, 0, SEEK_END) - LOG_TAIL_BYTES, 0)) <= 0)
        return NULL;

    const char *last_argument = g_strrstr(g_strchomp(text), LAST_ARGUMENT);
    g_auto(GStrv) lines =
        g_strsplit(last_argument ? last_argument + strlen(LAST_ARGUMENT) : text, "\n", -1);
    return g_strjoinv("\n", lines + MAX((int)g_strv_length(lines) - LOG_TAIL_LINES, 0));
}

static DomainState state_of_active(int state, int reason)
{
    if (state == VIR_DOMAIN_CRASHED)
        return DOMAIN_PANICKED;
    if (state != VIR_DOMAIN_PAUSED || reason == VIR_DOMAIN_PAUSED_SHUTTING_DOWN)
        return DOMAIN_RUNNING;
    return reason == VIR_DOMAIN_PAUSED_STARTING_UP ? DOMAIN_STARTING : DOMAIN_PAUSED;
}

gboolean domain_read_info(virConnect *connection, const char *uuid, const DomainQuery *query,
                          DomainInfo *info, GError **error)
{
    g_auto(DomainHandle) handle = { 0 };
    int state = VIR_DOMAIN_SHUTOFF, reason = VIR_DOMAIN_SHUTOFF_UNKNOWN;
    if (!handle_lookup(connection, uuid, &handle, error))
        return FALSE;
    if (handle.domain && virDomainGetState(handle.domain, &state, &reason, 0) != 0)
        return fail_libvirt(error, "read the domain's state");

    if (state == VIR_DOMAIN_SHUTOFF) {
        info->shutoff_reason = reason == VIR_DOMAIN_SHUTOFF_SHUTDOWN    ? SHUTOFF_SHUTDOWN
                               : reason == VIR_DOMAIN_SHUTOFF_DESTROYED ? SHUTOFF_DESTROYED
                                                                        : SHUTOFF_UNKNOWN;
        info->log_tail = read_log_tail(query->name);
    } else {
        info->state = handle_is_active(&handle) ? state_of_active(state, reason) : DOMAIN_STARTING;
        info->io_error = state == VIR_DOMAIN_PAUSED && reason == VIR_DOMAIN_PAUSED_IOERROR;
    }
    if (info->state >= DOMAIN_RUNNING)
        read_running(&handle, query, info);
    return !handle.domain || read_definition(connection, &handle, info, error);
}
