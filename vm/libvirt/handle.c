#include "vm/libvirt/handle.h"

#include <libvirt/libvirt-qemu.h>

#include "base/error.h"
#include "vm/xml/domain.h"

enum {
    GUEST_AGENT_TIMEOUT_S = 5,
};

void handle_clear(DomainHandle *handle)
{
    g_clear_pointer(&handle->domain, virDomainFree);
    g_clear_pointer(&handle->xml, xmlFreeDoc);
}

gboolean handle_lookup(virConnect *connection, const char *uuid, DomainHandle *handle,
                       GError **error)
{
    handle->domain = virDomainLookupByUUIDString(connection, uuid);
    if (!handle->domain)
        return virGetLastErrorCode() == VIR_ERR_NO_DOMAIN || fail_libvirt(error, "find the domain");
    handle->xml = xml_parse_and_free(virDomainGetXMLDesc(handle->domain, 0));
    if (!handle->xml)
        return fail_libvirt(error, "read the domain");

    g_autofree char *uid = xml_query(handle->xml, DOMAIN_METADATA_XPATH "/@uid");
    g_autofree char *format = xml_query(handle->xml, DOMAIN_METADATA_XPATH "/@format");
    if (g_strcmp0(uid, uuid) != 0)
        return fail(error, ERROR_FAILED,
                    "the domain %s lacks dvpnode's ownership metadata, so it is left alone; see "
                    "virsh dumpxml",
                    uuid);
    if (g_strcmp0(format, DOMAIN_METADATA_FORMAT) != 0)
        return fail(error, ERROR_FAILED,
                    "the domain %s was made by a newer dvpnode; upgrade this one", uuid);
    return TRUE;
}

gboolean handle_lookup_running(virConnect *connection, const char *uuid, DomainHandle *handle,
                               GError **error)
{
    return handle_lookup(connection, uuid, handle, error) &&
           (handle_is_active(handle) || fail(error, ERROR_FAILED, "the domain has stopped"));
}

/* Only a running domain has an id. */
gboolean handle_is_active(const DomainHandle *handle)
{
    g_autofree char *id = handle->xml ? xml_query(handle->xml, "/domain/@id") : NULL;
    return id != NULL;
}

gboolean handle_has_guest_agent(const DomainHandle *handle)
{
    return xml_query_number(handle->xml, "count(//channel/target[@name='" GUEST_AGENT_CHANNEL
                                         "'][@state='connected'])") > 0;
}

GStrv handle_disk_serials(const DomainHandle *handle)
{
    return xml_query_all(handle->xml, "/domain/devices/disk/serial");
}

char *handle_query_disk(const DomainHandle *handle, const char *serial, const char *path)
{
    g_autofree char *xpath = g_strdup_printf("/domain/devices/disk[serial='%s']/%s", serial, path);
    return xml_query(handle->xml, xpath);
}

gboolean handle_attach_device(const DomainHandle *handle, const char *xml, const char *action,
                              GError **error)
{
    return virDomainAttachDeviceFlags(handle->domain, xml, VIR_DOMAIN_AFFECT_LIVE) == 0 ||
           fail_libvirt(error, action);
}

void domain_set_guest_agent_timeout(virDomain *domain)
{
    virDomainAgentSetResponseTimeout(domain, GUEST_AGENT_TIMEOUT_S, 0);
}

static char *format_qmp_request(const char *command, json_t *arguments)
{
    g_autoptr(json_t) request =
        json_pack("{s:s, s:o*}", "execute", command, "arguments", arguments);
    return json_print(request);
}

static json_t *parse_qmp_reply(const char *reply)
{
    g_autoptr(json_t) response = reply ? json_loads(reply, 0, NULL) : NULL;
    return json_incref(json_at(response, "return"));
}

json_t *handle_guest_agent_command(const DomainHandle *handle, const char *command,
                                   json_t *arguments, int timeout_s)
{
    g_autofree char *request = format_qmp_request(command, arguments);
    g_autofree char *reply = virDomainQemuAgentCommand(handle->domain, request, timeout_s, 0);
    return parse_qmp_reply(reply);
}

gboolean handle_monitor_command(const DomainHandle *handle, const char *command, json_t *arguments)
{
    g_autofree char *request = format_qmp_request(command, arguments);
    g_autofree char *reply = NULL;
    if (virDomainQemuMonitorCommand(handle->domain, request, &reply, 0) != 0)
        return FALSE;
    g_autoptr(json_t) result = parse_qmp_reply(reply);
    return result != NULL;
}
