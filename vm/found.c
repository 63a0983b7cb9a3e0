#include "vm/found.h"

#include "base/error.h"
#include "vm/domain_xml.h"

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
                    "the domain %s lacks dvpnode's mark, so it is left alone; undefine it with "
                    "virsh if it is not needed",
                    uuid);
    if (g_strcmp0(format, DOMAIN_MARK_FORMAT) != 0)
        return fail(error, ERROR_FAILED,
                    "the domain %s was made by a newer dvpnode; upgrade this one", uuid);
    return TRUE;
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
