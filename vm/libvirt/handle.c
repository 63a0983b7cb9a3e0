#include "vm/libvirt/handle.h"

#include <libvirt/libvirt-qemu.h>

#include "base/error.h"
#include "vm/xml/domain.h"

enum {
    GUEST_WAIT_LIMIT_S = 5,
};

void found_clear(Found *found)
{
    g_clear_pointer(&found->domain, virDomainFree);
    g_clear_pointer(&found->xml, xmlFreeDoc);
}

gboolean found_by_uuid(virConnect *connection, const char *uuid, Found *found, GError **error)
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
                    "the domain %s lacks dvpnode's mark, so it is left alone; see virsh dumpxml",
                    uuid);
    if (g_strcmp0(format, DOMAIN_MARK_FORMAT) != 0)
        return fail(error, ERROR_FAILED,
                    "the domain %s was made by a newer dvpnode; upgrade this one", uuid);
    return TRUE;
}

gboolean found_running(virConnect *connection, const char *uuid, Found *found, GError **error)
{
    return found_by_uuid(connection, uuid, found, error) &&
           (found_is_active(found) || fail(error, ERROR_FAILED, "the domain has stopped"));
}

/* Only a running domain has an id. */
gboolean found_is_active(const Found *found)
{
    g_autofree char *id = found->xml ? xml_query(found->xml, "/domain/@id") : NULL;
    return id != NULL;
}

gboolean found_has_guest_agent(const Found *found)
{
    return xml_query_number(found->xml, "count(//channel/target[@name='" GUEST_AGENT_CHANNEL
                                        "'][@state='connected'])") > 0;
}

GStrv found_disk_serials(const Found *found)
{
    return xml_query_all(found->xml, "/domain/devices/disk/serial");
}

gboolean found_attach(const Found *found, const char *xml, const char *action, GError **error)
{
    return virDomainAttachDeviceFlags(found->domain, xml, VIR_DOMAIN_AFFECT_LIVE) == 0 ||
           fail_libvirt(error, action);
}

void domain_limit_guest_waits(virDomain *domain)
{
    virDomainAgentSetResponseTimeout(domain, GUEST_WAIT_LIMIT_S, 0);
}

json_t *found_ask_guest(const Found *found, const char *command, json_t *arguments, int patience_s)
{
    g_autoptr(json_t) request =
        json_pack("{s:s, s:o*}", "execute", command, "arguments", arguments);
    g_autofree char *text = json_print(request);
    g_autofree char *reply = virDomainQemuAgentCommand(found->domain, text, patience_s, 0);
    g_autoptr(json_t) answer = reply ? json_loads(reply, 0, NULL) : NULL;
    return json_incref(json_at(answer, "return"));
}
