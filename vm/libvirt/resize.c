#include "vm/libvirt/resize.h"

#include "api/quantity.h"
#include "base/error.h"
#include "vm/libvirt/handle.h"
#include "vm/libvirt/storage.h"
#include "vm/xml/domain.h"

enum {
    /* No event reports that the guest has detected a new device, so the guest agent is polled. */
    GUEST_TIMEOUT_S = 20,
    POLL_INTERVAL_MS = 100,
};

static gboolean set_shares(const DomainHandle *handle, const MachinePlan *plan, GError **error)
{
    virTypedParameter shares = {
        .field = VIR_DOMAIN_SCHEDULER_CPU_SHARES,
        .type = VIR_TYPED_PARAM_ULLONG,
        .value.ul = plan->cpu_shares,
    };
    return xml_query_number(handle->xml, "/domain/cputune/shares") == plan->cpu_shares ||
           virDomainSetSchedulerParametersFlags(handle->domain, &shares, 1,
                                                VIR_DOMAIN_AFFECT_LIVE) == 0 ||
           fail_libvirt(error, "set the CPU shares");
}

static json_t *run_agent_command(const DomainHandle *handle, const char *command, json_t *arguments)
{
    return handle_guest_agent_command(handle, command, arguments, GUEST_TIMEOUT_S);
}

/* The guest agent's commands for one kind of hotplugged resource. */
typedef struct {
    const char *noun, *list, *set, *argument;
} HotplugKind;

static const HotplugKind vcpus = { "vCPUs", "guest-get-vcpus", "guest-set-vcpus", "vcpus" };
static const HotplugKind memory = { "memory", "guest-get-memory-blocks", "guest-set-memory-blocks",
                                    "mem-blks" };

/* Brings all offline vCPUs or memory blocks online. Returns how many were already online. */
static size_t bring_online(const DomainHandle *handle, const HotplugKind *kind)
{
    g_autoptr(json_t) units = run_agent_command(handle, kind->list, NULL);
    g_autoptr(json_t) offline = json_array();
    size_t i;
    json_t *unit;
    json_array_foreach (units, i, unit)
        if (json_is_false(json_at(unit, "online"))) {
            json_put(unit, "online", json_true());
            json_array_append(offline, unit);
        }
    if (json_array_size(offline))
        json_decref(
            run_agent_command(handle, kind->set, json_pack("{s:O}", kind->argument, offline)));
    return json_array_size(units) - json_array_size(offline);
}

static gboolean wait_until_online(const DomainHandle *handle, const HotplugKind *kind, size_t count,
                                  GError **error)
{
    gint64 deadline_us = g_get_monotonic_time() + GUEST_TIMEOUT_S * G_TIME_SPAN_SECOND;
    while (bring_online(handle, kind) < count) {
        if (g_get_monotonic_time() > deadline_us)
            return fail(error, ERROR_FAILED, "the guest has not brought the new %s online",
                        kind->noun);
        g_usleep(POLL_INTERVAL_MS * G_TIME_SPAN_MILLISECOND);
    }
    return TRUE;
}

static gboolean add_vcpus(const DomainHandle *handle, const MachinePlan *plan, GError **error)
{
    gint64 current = xml_query_number(handle->xml, "/domain/vcpu/@current");
    if (!current || current >= plan->cores)
        return TRUE;

    /* The guest agent may be configured to block these commands. */
    gboolean can_verify = handle_has_guest_agent(handle) && bring_online(handle, &vcpus) > 0;
    for (unsigned nth = (unsigned)current; nth < plan->cores; nth++)
        if (virDomainSetVcpu(handle->domain, XML_NUMBER(cpu_hotplug_slot(plan->topology, nth)),
                             TRUE, VIR_DOMAIN_AFFECT_LIVE) != 0)
            return fail_libvirt(error, "add a vCPU");
    return !can_verify || wait_until_online(handle, &vcpus, plan->cores, error);
}

static gboolean add_memory(const DomainHandle *handle, const MachinePlan *plan, GError **error)
{
    /* libvirt rounds up to whole MiB. */
    gint64 added_kib =
        quantity_round_up(plan->memory_kib, KIB) - xml_query_number(handle->xml, "/domain/memory");
    if (added_kib <= 0)
        return TRUE;

    g_autoptr(json_t) block_info =
        handle_has_guest_agent(handle)
            ? run_agent_command(handle, "guest-get-memory-block-info", NULL)
            : NULL;
    gint64 block_kib = json_integer_at(block_info, "size") / KIB;
    g_autoptr(json_t) old_blocks =
        block_kib > 0 ? run_agent_command(handle, memory.list, NULL) : NULL;
    if (old_blocks && added_kib % block_kib)
        return fail(error, ERROR_FAILED, "the guest accepts memory only in blocks of %d MiB",
                    (int)(block_kib / KIB));

    g_autofree char *xml = domain_xml_memory_module(added_kib);
    return handle_attach_device(handle, xml, "add memory", error) &&
           (!old_blocks ||
            wait_until_online(handle, &memory,
                              json_array_size(old_blocks) + (size_t)(added_kib / block_kib),
                              error));
}

gboolean domain_resize(virConnect *connection, const MachinePlan *plan, GError **error)
{
    g_auto(DomainHandle) handle = { 0 };
    return (!plan->disks->len || domain_plug_disks(connection, plan, error)) &&
           handle_lookup_running(connection, plan->uuid, &handle, error) &&
           add_memory(&handle, plan, error) && add_vcpus(&handle, plan, error) &&
           set_shares(&handle, plan, error);
}

void domain_online_memory(virConnect *connection, const char *uuid)
{
    g_auto(DomainHandle) handle = { 0 };
    if (handle_lookup_running(connection, uuid, &handle, NULL) && handle_has_guest_agent(&handle) &&
        xml_query_number(handle.xml, "count(/domain/devices/memory)"))
        bring_online(&handle, &memory);
}
