#include "vm/libvirt/connection.h"

#include "base/error.h"
#include "base/text.h"
#include "base/xml.h"

/* By default libvirt prints every error, even those that the caller expects. */
static void ignore_error(void *data G_GNUC_UNUSED, virError *error G_GNUC_UNUSED)
{
}

void connection_setup(void)
{
    xmlInitParser();
    virInitialize();
    virSetErrorFunc(NULL, ignore_error);
    virEventRegisterDefaultImpl();
}

static virConnect *check_opened(virConnect *connection, const char *uri, GError **error)
{
    if (!connection)
        fail(error, ERROR_UNREACHABLE, "cannot connect to libvirt at %s: %s", uri,
             virGetLastErrorMessage());
    return connection;
}

virConnect *connection_open(const char *uri, GError **error)
{
    return check_opened(virConnectOpen(uri), uri, error);
}

static void close_connection(gpointer connection)
{
    virConnectClose(connection);
}

static GPrivate thread_connection = G_PRIVATE_INIT(close_connection);

virConnect *connection_open_per_thread(const char *uri, GError **error)
{
    virConnect *connection = g_private_get(&thread_connection);
    if (!connection || virConnectIsAlive(connection) != 1) {
        connection = connection_open(uri, error);
        g_private_replace(&thread_connection, connection);
    }
    if (connection)
        virConnectRef(connection);
    return connection;
}

void connection_drop_per_thread(void)
{
    g_private_replace(&thread_connection, NULL);
}

virConnect *connection_open_read_only(const char *uri, GError **error)
{
    return check_opened(virConnectOpenReadOnly(uri), uri, error);
}

QemuUser connection_qemu_user(virConnect *connection)
{
    g_autoptr(xmlDoc) capabilities = xml_parse_and_free(virConnectGetCapabilities(connection));
    g_autofree char *owner =
        capabilities ? xml_query(capabilities, "//secmodel[model='dac']/baselabel") : NULL;
    return (QemuUser){ (uid_t)text_number_after(owner, "+"),
                       (gid_t)text_number_after(owner, ":+") };
}

static void free_domain(gpointer domain)
{
    virDomainFree(domain);
}

GPtrArray *connection_list_domains(virConnect *connection, GError **error)
{
    virDomain **domains = NULL;
    int count = virConnectListAllDomains(connection, &domains, 0);
    if (count < 0) {
        fail_libvirt(error, "list the domains");
        return NULL;
    }
    GPtrArray *list = g_ptr_array_new_with_free_func(free_domain);
    for (int i = 0; i < count; i++)
        g_ptr_array_add(list, domains[i]);
    free(domains);
    return list;
}
