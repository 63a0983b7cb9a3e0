#include "vm/domain.h"

#include "base/error.h"
#include "base/file.h"
#include "vm/domain_xml.h"
#include "vm/xml.h"

#define MARK "/domain/metadata/dvpnode:machine"

typedef struct {
    virDomain *domain; /* NULL if libvirt does not know it. */
    xmlDoc *xml;
} Found;

static void found_clear(Found *found)
{
    g_clear_pointer(&found->domain, virDomainFree);
    g_clear_pointer(&found->xml, xmlFreeDoc);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Found, found_clear)

static gboolean find(virConnect *connection, const char *uuid, Found *found, GError **error)
{
    found->domain = virDomainLookupByUUIDString(connection, uuid);
    if (!found->domain)
        return virGetLastErrorCode() == VIR_ERR_NO_DOMAIN || fail_libvirt(error, "find the domain");
    found->xml = xml_parse_and_free(virDomainGetXMLDesc(found->domain, 0));
    if (!found->xml)
        return fail_libvirt(error, "read the domain");

    g_autofree char *uid = xml_query(found->xml, MARK "/@uid");
    g_autofree char *format = xml_query(found->xml, MARK "/@format");
    if (g_strcmp0(uid, uuid) != 0)
        return fail(error, ERROR_FAILED,
                    "the domain %s lacks dvpnode's mark, so it is left alone; undefine it with "
                    "virsh if it is not needed",
                    uuid);
    if (g_strcmp0(format, DOMAIN_MARK_FORMAT) != 0)
        return fail(error, ERROR_FAILED,
                    "the domain %s was made by a newer dvpnode; upgrade this one", uuid);
    return TRUE;
}

/* Only a running domain has an id. */
static gboolean is_active(const Found *found)
{
    g_autofree char *id = found->xml ? xml_query(found->xml, "/domain/@id") : NULL;
    return id != NULL;
}

static char *address_of(const virDomainInterface *nic)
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
            address = address_of(nics[i]);
        virDomainInterfaceFree(nics[i]);
    }
    free(nics);
    return address;
}

void domain_facts_clear(DomainFacts *facts)
{
    g_free(facts->plan_hash);
    g_free(facts->loader);
    g_free(facts->nvram_template);
    g_free(facts->address);
    *facts = (DomainFacts){ 0 };
}

static void read_running(const Found *found, const char *mac, DomainFacts *facts)
{
    g_autofree char *type = xml_query(found->xml, "/domain/@type");
    g_autofree char *agent =
        xml_query(found->xml, "//channel/target[@name='" GUEST_AGENT_CHANNEL "']/@state");
    facts->kvm = g_strcmp0(type, "kvm") == 0;
    facts->agent_connected = g_strcmp0(agent, "connected") == 0;
    facts->plan_hash = xml_query(found->xml, MARK "/@plan");
    facts->loader = xml_query(found->xml, "/domain/os/loader[@type='pflash']");
    facts->nvram_template = xml_query(found->xml, "/domain/os/nvram/@template");
    if (mac && facts->state == DOMAIN_RUNNING)
        facts->address =
            find_address(found->domain, mac,
                         facts->agent_connected ? VIR_DOMAIN_INTERFACE_ADDRESSES_SRC_AGENT
                                                : VIR_DOMAIN_INTERFACE_ADDRESSES_SRC_ARP);
}

gboolean domain_observe(virConnect *connection, const char *uuid, const char *mac,
                        DomainFacts *facts, GError **error)
{
    g_auto(Found) found = { 0 };
    int state = VIR_DOMAIN_SHUTOFF, reason = VIR_DOMAIN_SHUTOFF_UNKNOWN;
    if (!find(connection, uuid, &found, error))
        return FALSE;
    if (found.domain && virDomainGetState(found.domain, &state, &reason, 0) != 0)
        return fail_libvirt(error, "read the domain's state");

    if (state == VIR_DOMAIN_SHUTOFF) {
        facts->powered_off = reason == VIR_DOMAIN_SHUTOFF_SHUTDOWN;
        return TRUE;
    }
    gboolean paused = state == VIR_DOMAIN_PAUSED;
    if (!is_active(&found) || (paused && reason == VIR_DOMAIN_PAUSED_STARTING_UP)) {
        facts->state = DOMAIN_STARTING;
        return TRUE;
    }
    facts->state =
        paused && reason != VIR_DOMAIN_PAUSED_SHUTTING_DOWN ? DOMAIN_PAUSED : DOMAIN_RUNNING;
    facts->io_error = paused && reason == VIR_DOMAIN_PAUSED_IOERROR;
    read_running(&found, mac, facts);
    return TRUE;
}

static gboolean prepare_firmware(const MachinePlan *plan, GError **error)
{
    if (plan->loader && !g_file_test(plan->loader, G_FILE_TEST_EXISTS))
        return fail(error, ERROR_FAILED,
                    "the firmware %s, which this machine's NVRAM belongs to, is gone; install it "
                    "again, or start once with another bootloader to reset the NVRAM",
                    plan->loader);

    for (Bootloader other = BOOTLOADER_EFI; other < BOOTLOADER_COUNT; other++) {
        g_autofree char *nvram = plan_nvram_path(plan->host.folder, other);
        if (other != plan->bootloader && !file_remove(nvram, error))
            return FALSE;
    }
    return TRUE;
}

gboolean domain_start(virConnect *connection, const MachinePlan *plan,
                      gboolean (*prepare)(virConnect *connection, gpointer data, GError **error),
                      gpointer data, GError **error)
{
    g_auto(Found) found = { 0 };
    if (!find(connection, plan->uuid, &found, error))
        return FALSE;
    if (is_active(&found))
        return TRUE;
    if (!prepare_firmware(plan, error) || !prepare(connection, data, error))
        return FALSE;

    g_autofree char *xml = domain_xml_render(plan);
    g_autoptr(virDomain) domain = virDomainDefineXML(connection, xml);
    if (!domain)
        return fail_libvirt(error, "define the domain");
    /* A state that libvirt-guests saved would not match the definition or the disks. */
    return virDomainCreateWithFlags(domain, VIR_DOMAIN_START_FORCE_BOOT) == 0 ||
           fail_libvirt(error, "start the domain");
}

/* The domain may have stopped since it was found. */
static gboolean check_stop(int result, GError **error)
{
    return result == 0 || virGetLastErrorCode() == VIR_ERR_OPERATION_INVALID ||
           fail_libvirt(error, "stop the domain");
}

gboolean domain_press_power_button(virConnect *connection, const char *uuid, GError **error)
{
    g_auto(Found) found = { 0 };
    /* Not through the guest's agent: waiting for one that hangs would eat the grace period. */
    return find(connection, uuid, &found, error) &&
           (!is_active(&found) ||
            check_stop(virDomainShutdownFlags(found.domain, VIR_DOMAIN_SHUTDOWN_ACPI_POWER_BTN),
                       error));
}

gboolean domain_power_off(virConnect *connection, const char *uuid, GError **error)
{
    g_auto(Found) found = { 0 };
    return find(connection, uuid, &found, error) &&
           (!is_active(&found) || check_stop(virDomainDestroy(found.domain), error));
}

gboolean domain_undefine(virConnect *connection, const char *uuid, GError **error)
{
    g_auto(Found) found = { 0 };
    unsigned flags = VIR_DOMAIN_UNDEFINE_MANAGED_SAVE | VIR_DOMAIN_UNDEFINE_SNAPSHOTS_METADATA |
                     VIR_DOMAIN_UNDEFINE_CHECKPOINTS_METADATA | VIR_DOMAIN_UNDEFINE_KEEP_NVRAM;
    return find(connection, uuid, &found, error) &&
           (!is_active(&found) || fail(error, ERROR_FAILED, "someone has started the domain")) &&
           (!found.domain || virDomainUndefineFlags(found.domain, flags) == 0 ||
            fail_libvirt(error, "undefine the domain"));
}
