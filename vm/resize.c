#include "vm/resize.h"

#include <libvirt/libvirt-qemu.h>

#include "api/quantity.h"
#include "base/error.h"
#include "vm/domain_xml.h"
#include "vm/found.h"

enum {
    /* Nothing tells when a guest has taken in a device, so it is asked until it has. */
    GUEST_PATIENCE_S = 20,
    GUEST_INTERVAL_MS = 100,
};

static gboolean set_shares(const Found *found, const MachinePlan *plan, GError **error)
{
    virTypedParameter shares = {
        .field = VIR_DOMAIN_SCHEDULER_CPU_SHARES,
        .type = VIR_TYPED_PARAM_ULLONG,
        .value.ul = plan->cpu_shares,
    };
    return xml_query_number(found->xml, "/domain/cputune/shares") == plan->cpu_shares ||
           virDomainSetSchedulerParametersFlags(found->domain, &shares, 1,
                                                VIR_DOMAIN_AFFECT_LIVE) == 0 ||
           fail_libvirt(error, "set the CPU shares");
}

/* Takes over `arguments`, which may be NULL. Gives NULL if the agent refuses or is silent. */
static json_t *ask_guest(const Found *found, const char *command, json_t *arguments)
{
    g_autoptr(json_t) request =
        json_pack("{s:s, s:o*}", "execute", command, "arguments", arguments);
    g_autofree char *text = json_print(request);
    g_autofree char *reply = virDomainQemuAgentCommand(found->domain, text, GUEST_PATIENCE_S, 0);
    g_autoptr(json_t) answer = reply ? json_loads(reply, 0, NULL) : NULL;
    return json_incref(json_at(answer, "return"));
}

/* The guest agent's names for one kind of thing that is plugged in. */
typedef struct {
    const char *noun, *list, *set, *argument;
} Pluggable;

static const Pluggable vcpus = { "vCPUs", "guest-get-vcpus", "guest-set-vcpus", "vcpus" };
static const Pluggable memory = { "memory", "guest-get-memory-blocks", "guest-set-memory-blocks",
                                  "mem-blks" };

/* Returns how many were online already. */
static size_t bring_online(const Found *found, const Pluggable *kind)
{
    g_autoptr(json_t) units = ask_guest(found, kind->list, NULL);
    g_autoptr(json_t) offline = json_array();
    size_t i;
    json_t *unit;
    json_array_foreach (units, i, unit)
        if (json_is_false(json_at(unit, "online"))) {
            json_put(unit, "online", json_true());
            json_array_append(offline, unit);
        }
    if (json_array_size(offline))
        json_decref(ask_guest(found, kind->set, json_pack("{s:O}", kind->argument, offline)));
    return json_array_size(units) - json_array_size(offline);
}

static gboolean await_online(const Found *found, const Pluggable *kind, size_t count,
                             GError **error)
{
    gint64 deadline_us = g_get_monotonic_time() + GUEST_PATIENCE_S * G_TIME_SPAN_SECOND;
    while (bring_online(found, kind) < count) {
        if (g_get_monotonic_time() > deadline_us)
            return fail(error, ERROR_FAILED, "the guest has not taken the new %s", kind->noun);
        g_usleep(GUEST_INTERVAL_MS * G_TIME_SPAN_MILLISECOND);
    }
    return TRUE;
}

static gboolean add_vcpus(const Found *found, const MachinePlan *plan, GError **error)
{
    gint64 had = xml_query_number(found->xml, "/domain/vcpu/@current");
    if (!had || had >= plan->cores)
        return TRUE;

    /* An agent may be set to refuse these commands. */
    gboolean can_tell = found_has_guest_agent(found) && bring_online(found, &vcpus) > 0;
    for (unsigned nth = (unsigned)had; nth < plan->cores; nth++)
        if (virDomainSetVcpu(found->domain, XML_NUMBER(cpu_place(plan->topology, nth)), TRUE,
                             VIR_DOMAIN_AFFECT_LIVE) != 0)
            return fail_libvirt(error, "add a vCPU");
    return !can_tell || await_online(found, &vcpus, plan->cores, error);
}

static gboolean attach(const Found *found, const char *xml, const char *action, GError **error)
{
    return virDomainAttachDeviceFlags(found->domain, xml, VIR_DOMAIN_AFFECT_LIVE) == 0 ||
           fail_libvirt(error, action);
}

static gboolean add_memory(const Found *found, const MachinePlan *plan, GError **error)
{
    /* libvirt rounds up to whole MiB. */
    gint64 more_kib =
        quantity_round_up(plan->memory_kib, KIB) - xml_query_number(found->xml, "/domain/memory");
    if (more_kib <= 0)
        return TRUE;

    g_autoptr(json_t) blocks =
        found_has_guest_agent(found) ? ask_guest(found, "guest-get-memory-block-info", NULL) : NULL;
    gint64 block_kib = json_integer_at(blocks, "size") / KIB;
    g_autoptr(json_t) had = block_kib > 0 ? ask_guest(found, memory.list, NULL) : NULL;
    if (had && more_kib % block_kib)
        return fail(error, ERROR_FAILED, "the guest takes memory only in blocks of %d MiB",
                    (int)(block_kib / KIB));

    g_autofree char *xml = domain_xml_memory_module(more_kib);
    return attach(found, xml, "add memory", error) &&
           (!had || await_online(found, &memory,
                                 json_array_size(had) + (size_t)(more_kib / block_kib), error));
}

static gboolean add_disks(const Found *found, const MachinePlan *plan, GError **error)
{
    g_auto(GStrv) serials = xml_query_all(found->xml, "/domain/devices/disk/serial");
    for (guint i = 0; i < plan->disks->len; i++) {
        const PlanDisk *disk = &g_array_index(plan->disks, PlanDisk, i);
        g_autofree char *serial = plan_disk_serial(disk->uid);
        g_autofree char *xml = domain_xml_disk(disk);
        if (!g_strv_contains((const char *const *)serials, serial) &&
            !attach(found, xml, "add a disk", error))
            return FALSE;
    }
    return TRUE;
}

static gboolean find_running(virConnect *connection, const char *uuid, Found *found, GError **error)
{
    return found_by_uuid(connection, uuid, found, error) &&
           (found_is_active(found) || fail(error, ERROR_FAILED, "the domain has stopped"));
}

gboolean domain_resize(virConnect *connection, const MachinePlan *plan, GError **error)
{
    g_auto(Found) found = { 0 };
    return find_running(connection, plan->uuid, &found, error) && add_disks(&found, plan, error) &&
           add_memory(&found, plan, error) && add_vcpus(&found, plan, error) &&
           set_shares(&found, plan, error);
}

void domain_online_memory(virConnect *connection, const char *uuid)
{
    g_auto(Found) found = { 0 };
    if (find_running(connection, uuid, &found, NULL) && found_has_guest_agent(&found) &&
        xml_query_number(found.xml, "count(/domain/devices/memory)"))
        bring_online(&found, &memory);
}

gboolean domain_grow_disk(virConnect *connection, const char *uuid, const char *path,
                          gint64 size_bytes, GError **error)
{
    g_auto(Found) found = { 0 };
    virDomainBlockInfo disk;
    if (!find_running(connection, uuid, &found, error))
        return FALSE;
    /* QEMU would cut a disk short without a word. */
    return (virDomainGetBlockInfo(found.domain, path, &disk, 0) == 0 &&
            (disk.capacity >= (guint64)size_bytes ||
             virDomainBlockResize(found.domain, path, (guint64)size_bytes,
                                  VIR_DOMAIN_BLOCK_RESIZE_BYTES) == 0)) ||
           fail_libvirt(error, "grow the disk");
}
