#include "vm/libvirt/hostdevs.h"

#include "base/xml.h"
#include "model/guest_topology.h"

#define SOURCES "(/domain/devices/*[@type='pci' or @type='hostdev']/source/address)"

static void hostdev_free(gpointer data)
{
    Hostdev *hostdev = data;
    g_free(hostdev->address);
    g_free(hostdev->domain_name);
    g_free(hostdev);
}

static gboolean read_address_field(xmlDoc *xml, unsigned position, const char *name,
                                   unsigned *value)
{
    g_autofree char *path = g_strdup_printf(SOURCES "[%u]/@%s", position, name);
    g_autofree char *text = xml_query(xml, path);
    *value = text ? (unsigned)g_ascii_strtoull(text, NULL, 0) : 0;
    return text != NULL;
}

static gboolean add_hostdevs(GPtrArray *hostdevs, virDomain *domain, unsigned flags, GError **error)
{
    g_autoptr(xmlDoc) xml = xml_parse_and_free(virDomainGetXMLDesc(domain, flags));
    if (!xml)
        return virGetLastErrorCode() == VIR_ERR_NO_DOMAIN || fail_libvirt(error, "read a domain");
    PciAddress address;
    for (unsigned position = 1; read_address_field(xml, position, "bus", &address.bus);
         position++) {
        read_address_field(xml, position, "domain", &address.domain);
        read_address_field(xml, position, "slot", &address.slot);
        read_address_field(xml, position, "function", &address.function);
        Hostdev *hostdev = g_new(Hostdev, 1);
        *hostdev = (Hostdev){ pci_address_format(address), g_strdup(virDomainGetName(domain)) };
        virDomainGetUUIDString(domain, hostdev->domain_uuid);
        g_ptr_array_add(hostdevs, hostdev);
    }
    return TRUE;
}

GPtrArray *hostdevs_list(virConnect *connection, GError **error)
{
    g_autoptr(GPtrArray) domains = connection_list_domains(connection, error);
    gboolean listed = domains != NULL;
    g_autoptr(GPtrArray) hostdevs = g_ptr_array_new_with_free_func(hostdev_free);
    for (guint i = 0; listed && i < domains->len; i++)
        listed = add_hostdevs(hostdevs, domains->pdata[i], 0, error) &&
                 add_hostdevs(hostdevs, domains->pdata[i], VIR_DOMAIN_XML_INACTIVE, error);
    return listed ? g_steal_pointer(&hostdevs) : NULL;
}
