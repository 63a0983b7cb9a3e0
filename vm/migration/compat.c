#include "vm/migration/compat.h"

#include <sys/stat.h>

#include "base/error.h"
#include "base/text.h"
#include "vm/libvirt/cpu_model.h"
#include "vm/libvirt/handle.h"

static xmlDoc *read_capabilities(virConnect *connection, gboolean kvm, const char *machine_type)
{
    return xml_parse_and_free(virConnectGetDomainCapabilities(
        connection, NULL, "x86_64", machine_type, kvm ? "kvm" : "qemu", 0));
}

/* `cpu_path` is the XPath of an element with a model and features. Omits required features that
 * libvirt does not see on this host, such as topoext, because it would not see them on an identical
 * target either. QEMU checks those. */
static char *render_cpu(xmlDoc *document, const char *cpu_path, const GuestSupport *support)
{
    static const char *const policies[] = { "require", "disable" };
    g_autofree char *model_path = g_strconcat(cpu_path, "/model", NULL);
    g_autofree char *vendor_path = g_strconcat(cpu_path, "/vendor", NULL);
    g_autofree char *model = xml_query(document, model_path);
    g_autofree char *vendor = xml_query(document, vendor_path);
    g_autoptr(xmlDoc) cpu = xml_new("cpu", "mode", "custom", "match", "exact", NULL);
    xmlNode *root = xmlDocGetRootElement(cpu);
    xml_add_text(root, "model", model, NULL);
    if (vendor)
        xml_add_text(root, "vendor", vendor, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(policies); i++) {
        g_autofree char *path =
            g_strdup_printf("%s/feature[@policy='%s']/@name", cpu_path, policies[i]);
        g_auto(GStrv) names = xml_query_all(document, path);
        for (char **name = names; *name; name++)
            if (i > 0 || g_strv_contains((const char *const *)support->features, *name))
                xml_add(root, "feature", "policy", policies[i], "name", *name, NULL);
    }
    return xml_print(cpu);
}

/* A guest without a CPU model may be using every feature of its host. */
static char *describe_cpu(virConnect *connection, xmlDoc *domain)
{
    gboolean kvm = xml_query_number(domain, "count(/domain[@type='kvm'])") > 0;
    gboolean has_model = xml_query_number(domain, "count(/domain/cpu/model)") > 0;
    g_autoptr(xmlDoc) capabilities = has_model ? NULL : read_capabilities(connection, kvm, "q35");
    GuestSupport *support = guest_support_read(connection, kvm, NULL);
    char *cpu = !support    ? NULL
                : has_model ? render_cpu(domain, "/domain/cpu", support)
                : capabilities
                    ? render_cpu(capabilities, "/*/cpu/mode[@name='host-model']", support)
                    : NULL;
    g_clear_pointer(&support, guest_support_free);
    return cpu;
}

static gint64 file_size_or_zero(const char *path)
{
    struct stat file;
    return path && stat(path, &file) == 0 ? file.st_size : 0;
}

RunningDomain *compat_describe(virConnect *connection, const char *uuid, GError **error)
{
    g_auto(DomainHandle) handle = { 0 };
    if (!handle_lookup(connection, uuid, &handle, error))
        return NULL;
    RunningDomain *description = g_new0(RunningDomain, 1);
    if (!handle_is_active(&handle))
        return description;

    g_autofree char *loader = xml_query(handle.xml, "/domain/os/loader[@type='pflash']");
    g_auto(GStrv) serials = handle_disk_serials(&handle);
    text_take(&description->xml, xml_print(handle.xml));
    text_take(&description->cpu, describe_cpu(connection, handle.xml));
    optional_set(description, loader_bytes, file_size_or_zero(loader));
    for (char **serial = serials; *serial; serial++)
        texts_add(&description->serials, *serial);
    return description;
}

gboolean compat_check_names(virConnect *connection, const MachinePlan *plan, GError **error)
{
    g_autoptr(virDomain) same_name = virDomainLookupByName(connection, plan->name);
    g_autoptr(virDomain) same_uuid = virDomainLookupByUUIDString(connection, plan->uuid);
    return (!same_name && !same_uuid) ||
           fail(error, ERROR_ALREADY_EXISTS, "libvirt has the domain %s, with the VM's %s",
                virDomainGetName(same_uuid ? same_uuid : same_name), same_uuid ? "UUID" : "name");
}

gboolean compat_check_machine_type(virConnect *connection, const MachinePlan *plan, GError **error)
{
    g_autoptr(xmlDoc) capabilities =
        read_capabilities(connection, plan->host.kvm, plan->machine_type);
    g_autofree char *quoted = text_quote(plan->machine_type);
    return capabilities ||
           fail(error, ERROR_INVALID, "its QEMU lacks the machine type %s; upgrade QEMU", quoted);
}

gboolean compat_check_firmware(virConnect *connection, const MachinePlan *plan,
                               const RunningDomain *description, GError **error)
{
    if (!plan->loader && !plan->nvram_template)
        return TRUE;
    g_autoptr(xmlDoc) capabilities = read_capabilities(connection, plan->host.kvm, "q35");
    g_auto(GStrv) loaders = capabilities ? xml_query_all(capabilities, "/*/os/loader/value") : NULL;
    g_autofree char *quoted = text_quote(plan->loader ? plan->loader : "");
    if (!loaders || text_index((const char *const *)loaders, plan->loader) < 0 ||
        !file_size_or_zero(plan->loader))
        return fail(error, ERROR_INVALID,
                    "it lacks the firmware %s, which the VM's NVRAM belongs to; install it",
                    quoted);

    /* libvirt would copy any file that a peer named into the guest's NVRAM. */
    g_autofree char *dir = g_path_get_dirname(plan->loader);
    g_autofree char *template_dir =
        g_path_get_dirname(plan->nvram_template ? plan->nvram_template : plan->loader);
    if (!g_str_equal(dir, template_dir))
        return fail(error, ERROR_INVALID, "the NVRAM's template does not lie beside %s", quoted);
    gint64 running_bytes = OR_EMPTY(description)->loader_bytes;
    return !running_bytes || running_bytes == file_size_or_zero(plan->loader) ||
           fail(error, ERROR_INVALID,
                "its firmware %s has another size than the guest's; stop the VM first", quoted);
}

gboolean compat_check_cpu(virConnect *connection, const MachinePlan *plan,
                          const RunningDomain *description, GError **error)
{
    const char *cpu = OR_EMPTY(description)->cpu;
    return !cpu ||
           virConnectCompareHypervisorCPU(connection, NULL, "x86_64", "q35",
                                          plan->host.kvm ? "kvm" : "qemu", cpu,
                                          VIR_CONNECT_COMPARE_CPU_FAIL_INCOMPATIBLE) > 0 ||
           fail(error, ERROR_INVALID,
                "%s; move it while it is off, or give it a class with a CPU that both hosts have",
                virGetLastErrorMessage());
}
