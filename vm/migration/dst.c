#include "vm/migration/dst.h"

#include "base/error.h"
#include "vm/libvirt/domain.h"
#include "vm/migration/dst_xml.h"

struct MigrationDst {
    virConnect *connection;
    PhaseParams phases;
    virDomain *domain;
};

/* A disk that the target expects QEMU to copy would stay blank if the domain no longer has it. */
static gboolean check_copied(xmlDoc *xml, GStrv copied_serials, GError **error)
{
    g_auto(GStrv) serials = xml_query_all(xml, "/domain/devices/disk[not(readonly)]/serial");
    for (char **copied = copied_serials; *copied; copied++)
        if (!g_strv_contains((const char *const *)serials, *copied))
            return fail(error, ERROR_FAILED, "the domain has lost a disk since it was offered");
    return TRUE;
}

MigrationDst *migration_dst_prepare(virConnect *connection, const MachinePlan *plan,
                                    const char *xml, const MigrationDstParams *params,
                                    char **cookie, int *port, GError **error)
{
    MigrationDst *dst = g_new0(MigrationDst, 1);
    dst->connection = connection;
    g_autoptr(xmlDoc) adapted = migration_dst_adapt_xml(xml, plan, error);
    if (adapted && check_copied(adapted, params->copied_serials, error)) {
        g_autofree char *text = xml_print(adapted);
        PhaseParams *phases = &dst->phases;
        *phases = phase_params_new(adapted, params->copied_serials, params->forced);
        phases->flags |= VIR_MIGRATE_PAUSED;
        phase_params_add(phases, VIR_MIGRATE_PARAM_DEST_NAME, plan->name);
        phase_params_add(phases, VIR_MIGRATE_PARAM_DEST_XML, text);
        phase_params_add(phases, VIR_MIGRATE_PARAM_LISTEN_ADDRESS, params->listen_host);
        /* Only the port that libvirt adds is used. With no URI, libvirt looks up its own name. */
        phase_params_add(phases, VIR_MIGRATE_PARAM_URI, "tcp://target");
        *port = phase_prepare(connection, phases, cookie, error);
        if (*port)
            return dst;
    }
    migration_dst_free(dst);
    return NULL;
}

void migration_dst_free(MigrationDst *dst)
{
    g_clear_pointer(&dst->domain, virDomainFree);
    virConnectClose(dst->connection);
    phase_params_clear(&dst->phases);
    g_free(dst);
}

gboolean migration_dst_finish(MigrationDst *dst, const char *cookie, GError **error)
{
    g_autofree char *cookie_copy = g_strdup(cookie);
    if (!dst->domain)
        dst->domain = phase_finish(dst->connection, &dst->phases, &cookie_copy, error);
    return dst->domain != NULL;
}

void migration_dst_resume(MigrationDst *dst)
{
    virDomainResume(dst->domain);
}

/* Removes attached disks, whose targets have four letters. A definition outlives the VM's claim on
 * such a disk; see domain_start. */
static void drop_attachments(xmlDoc *xml)
{
    xmlNode *devices = xml_child(xmlDocGetRootElement(xml), "devices");
    for (xmlNode *node = xmlFirstElementChild(devices), *next; node; node = next) {
        xmlNode *target = xml_find_child(node, "target");
        xmlChar *name = target ? xmlGetProp(target, BAD_CAST "dev") : NULL;
        next = xmlNextElementSibling(node);
        if (xmlStrEqual(node->name, BAD_CAST "disk") && xmlStrlen(name) > (int)strlen("sda")) {
            xmlUnlinkNode(node);
            xmlFreeNode(node);
        }
        xmlFree(name);
    }
}

gboolean migration_dst_ensure_running(virConnect *connection, const char *uuid, GError **error)
{
    g_auto(DomainHandle) handle = { 0 };
    if (!domain_resume(connection, uuid, error) || !handle_lookup(connection, uuid, &handle, error))
        return FALSE;
    if (!handle_is_active(&handle))
        return TRUE;
    domain_set_guest_agent_timeout(handle.domain);
    g_autoptr(xmlDoc) xml =
        xml_parse_and_free(virDomainGetXMLDesc(handle.domain, VIR_DOMAIN_XML_INACTIVE));
    if (!xml)
        return fail_libvirt(error, "read the domain");
    drop_attachments(xml);
    g_autofree char *text = xml_print(xml);
    g_autoptr(virDomain) defined = virDomainDefineXML(connection, text);
    return defined || fail_libvirt(error, "define the domain");
}
