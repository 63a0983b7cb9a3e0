#include "vm/libvirt/overview.h"

#include <errno.h>

#include "base/file.h"
#include "vm/libvirt/hostdevs.h"

#define RUN_DIR "/run/libvirt/qemu"
#define X86 "/capabilities/guest/arch[@name='x86_64']"

static DomainView *domain_view_new(const char *state, xmlDoc *xml)
{
    return g_memdup2(&(DomainView){ state, xml }, sizeof(DomainView));
}

void domain_view_free(DomainView *view)
{
    xmlFreeDoc(view->xml);
    g_free(view);
}

static const char *state_name(int state)
{
    return state == VIR_DOMAIN_SHUTOFF   ? "Off"
           : state == VIR_DOMAIN_PAUSED  ? "Paused"
           : state == VIR_DOMAIN_CRASHED ? "Panicked"
                                         : "Running";
}

static gboolean add_domain(Overview *overview, virDomain *domain, GError **error)
{
    char uuid[VIR_UUID_STRING_BUFLEN];
    int state = VIR_DOMAIN_NOSTATE;
    xmlDoc *xml =
        virDomainGetUUIDString(domain, uuid) == 0 && virDomainGetState(domain, &state, NULL, 0) == 0
            ? xml_parse_and_free(virDomainGetXMLDesc(domain, 0))
            : NULL;
    if (!xml)
        return virGetLastErrorCode() == VIR_ERR_NO_DOMAIN || fail_libvirt(error, "read a domain");
    g_hash_table_insert(overview->domains, g_strdup(uuid), domain_view_new(state_name(state), xml));
    return TRUE;
}

static gboolean read_domains(virConnect *connection, Overview *overview, GError **error)
{
    g_autoptr(GPtrArray) domains = connection_list_domains(connection, error);
    gboolean listed = domains != NULL;
    for (guint i = 0; listed && i < domains->len; i++)
        listed = add_domain(overview, domains->pdata[i], error);
    return listed;
}

static void read_host(virConnect *connection, Overview *overview)
{
    virConnectGetLibVersion(connection, &overview->libvirt_version);
    virConnectGetVersion(connection, &overview->qemu_version);
    g_autoptr(xmlDoc) capabilities = xml_parse_and_free(virConnectGetCapabilities(connection));
    if (capabilities) {
        overview->has_q35 = xml_query_number(capabilities, "count(" X86 "/machine[.='q35'])") > 0;
        overview->has_kvm =
            xml_query_number(capabilities, "count(" X86 "/domain[@type='kvm'])") > 0;
    }
}

Overview *overview_read(virConnect *connection, gboolean with_hostdevs, GError **error)
{
    g_autoptr(Overview) overview = g_new0(Overview, 1);
    overview->domains =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)domain_view_free);
    read_host(connection, overview);
    if (!read_domains(connection, overview, error))
        return NULL;
    overview->hostdevs = with_hostdevs ? hostdevs_list(connection, error) : NULL;
    return with_hostdevs && !overview->hostdevs ? NULL : g_steal_pointer(&overview);
}

void overview_free(Overview *overview)
{
    g_hash_table_unref(overview->domains);
    g_clear_pointer(&overview->hostdevs, g_ptr_array_unref);
    g_free(overview);
}

/* The status file remains if QEMU exits while libvirtd is down, and its PID may be reused. */
static gboolean is_qemu_of(const char *pid, const char *uuid)
{
    g_autofree char *path = g_build_filename("/proc", pid, "cmdline", NULL);
    g_autofree char *cmdline = NULL;
    gsize length = 0;
    return pid && g_file_get_contents(path, &cmdline, &length, NULL) &&
           memmem(cmdline, length, uuid, strlen(uuid));
}

DomainView *domain_view_from_files(const char *name, const char *uuid)
{
    g_autofree char *path = g_strconcat(RUN_DIR "/", name, ".xml", NULL);
    if (access(path, R_OK) != 0)
        return errno == ENOENT ? domain_view_new("Off", NULL) : NULL;
    g_autoptr(xmlDoc) status =
        xmlReadFile(path, NULL, XML_PARSE_NONET | XML_PARSE_NOERROR | XML_PARSE_NOWARNING);
    g_autofree char *file_uuid = status ? xml_query(status, "/domstatus/domain/uuid") : NULL;
    if (g_strcmp0(file_uuid, uuid) != 0)
        return NULL;
    g_autofree char *pid = xml_query(status, "/domstatus/@pid");
    if (!is_qemu_of(pid, uuid))
        return domain_view_new("Off", NULL);

    g_autofree char *state = xml_query(status, "/domstatus/@state");
    xmlNode *domain = xml_child(xmlDocGetRootElement(status), "domain");
    xmlDoc *xml = xmlNewDoc(BAD_CAST "1.0");
    xmlDocSetRootElement(xml, xmlDocCopyNode(domain, xml, 1));
    return domain_view_new(g_strcmp0(state, "paused") == 0    ? "Paused"
                           : g_strcmp0(state, "crashed") == 0 ? "Panicked"
                                                              : "Running",
                           xml);
}
