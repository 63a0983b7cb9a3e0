#include "vm/migration/dst_xml.h"

#include "base/error.h"
#include "base/text.h"
#include "vm/xml/domain.h"

/* Patterns of paths below /domain. KEPT elements come from the peer. DROPPED elements are replaced
 * with those that the plan renders. Any other element is refused. */
#define DEVICE                                                                                     \
    "devices/(disk|controller|interface|serial|console|channel|input|audio|video|watchdog|"        \
    "memballoon|rng|panic|iommu|memory)"
#define KEPT                                                                                       \
    "^(title|description|maxMemory|memory|currentMemory|vcpu|vcpus(/vcpu)?|"                       \
    "os(/type|/boot|/firmware(/feature)?)?|"                                                       \
    "features(/(acpi|apic|smm|ioapic|vmport))?|"                                                   \
    "cpu(/(model|vendor|topology|feature|cache|maxphysaddr|numa(/cell)?))?|clock(/timer)?|"        \
    "pm(/suspend-to-(mem|disk))?|devices|" DEVICE                                                  \
    "(/(alias|address|model|boot|target(/(model|size|node))?))?|"                                  \
    "devices/disk/(readonly|serial|iotune(/[a-z_]+)?)|devices/(iommu|controller)/driver)$"
#define DROPPED                                                                                    \
    "^(name|uuid|metadata|resource|seclabel|cputune|memoryBacking|on_(poweroff|reboot|crash)|"     \
    "os/(loader|nvram)|devices/emulator|"                                                          \
    "devices/disk/(driver|source|backingStore)|devices/interface/(mac|source|target|rom)|"         \
    "devices/(serial|console|channel)/(source|log)|devices/rng/backend)$"

enum {
    /* libvirt rounds each memory module up. */
    MEMORY_ROUNDING_KIB = 32 * 1024,
};

/* The allowed values of attributes. Others would make libvirt access the host's resources. */
static const struct {
    const char *element, *attribute, *pattern;
} attributes[] = {
    { "devices/disk", "type", "^file$" },
    { "devices/disk", "device", "^(disk|cdrom)$" },
    { "devices/interface", "type", "^bridge$" },
    { "devices/serial", "type", "^pty$" },
    { "devices/console", "type", "^pty$" },
    { "devices/channel", "type", "^unix$" },
    { "devices/channel/target", "name", "^\\Q" GUEST_AGENT_CHANNEL "\\E$" },
    { "devices/input", "bus", "^ps2$" },
    { "devices/audio", "type", "^none$" },
    { "devices/memory", "model", "^dimm$" },
    { "devices/memory", "access", "^$" },
    { "devices/memory/target/size", "unit", "^KiB$" },
    { "devices/watchdog", "action", "^reset$" },
    { "cpu/numa/cell", "memAccess", "^$" },
    { "cpu/numa/cell", "unit", "^KiB$" },
    { "memory", "unit", "^KiB$" },
    { "clock", "offset", "^utc$" },
    { "vcpu", "placement", "^(static)?$" },
};

static char *attribute_of(const xmlNode *node, const char *name)
{
    xmlChar *value = xmlGetProp(node, BAD_CAST name);
    char *text = g_strdup(value ? (const char *)value : "");
    xmlFree(value);
    return text;
}

static gboolean fail_foreign(const char *path, GError **error)
{
    g_autofree char *quoted = text_quote(path);
    return fail(error, ERROR_INVALID,
                "its domain has %s, which dvpnode did not put there; restart the VM", quoted);
}

static gboolean check_attributes(const xmlNode *node, const char *path, GError **error)
{
    for (const xmlAttr *each = node->properties; each; each = each->next)
        if (each->ns)
            return fail_foreign(path, error);
    for (size_t i = 0; i < G_N_ELEMENTS(attributes); i++) {
        if (!g_str_equal(attributes[i].element, path))
            continue;
        g_autofree char *value = attribute_of(node, attributes[i].attribute);
        g_autofree char *description =
            g_strdup_printf("%s %s=%s", path, attributes[i].attribute, value);
        if (!text_matches(value, attributes[i].pattern))
            return fail_foreign(description, error);
    }
    return TRUE;
}

static gboolean prune(xmlNode *parent, const char *prefix, GError **error)
{
    for (xmlNode *node = xmlFirstElementChild(parent), *next; node; node = next) {
        g_autofree char *path = g_strconcat(prefix, node->name, NULL);
        g_autofree char *child_prefix = g_strconcat(path, "/", NULL);
        next = xmlNextElementSibling(node);
        if (!node->ns && text_matches(path, DROPPED)) {
            xmlUnlinkNode(node);
            xmlFreeNode(node);
        } else if (node->ns || !text_matches(path, KEPT)) {
            return fail_foreign(path, error);
        } else if (!check_attributes(node, path, error) || !prune(node, child_prefix, error)) {
            return FALSE;
        }
    }
    return TRUE;
}

static char *child_text(xmlNode *parent, const char *name)
{
    xmlNode *child = xml_find_child(parent, name);
    xmlChar *value = child ? xmlNodeGetContent(child) : NULL;
    char *text = g_strdup((const char *)value);
    xmlFree(value);
    return text;
}

/* Finds the plan's counterpart of a peer's device. The seed is the disk with no serial, and NICs
 * are paired in order. */
static xmlNode *find_own_device(xmlNode *own_devices, xmlNode *device)
{
    const char *name =
        xmlStrEqual(device->name, BAD_CAST "console") ? "serial" : (const char *)device->name;
    g_autofree char *serial = child_text(device, "serial");
    for (xmlNode *own = xmlFirstElementChild(own_devices); own; own = xmlNextElementSibling(own)) {
        g_autofree char *own_serial = child_text(own, "serial");
        if (xmlStrEqual(own->name, BAD_CAST name) && g_strcmp0(serial, own_serial) == 0)
            return own;
    }
    return NULL;
}

static void copy_host_elements(xmlNode *node, xmlNode *own, const char *prefix)
{
    for (xmlNode *child = xmlFirstElementChild(own); child; child = xmlNextElementSibling(child)) {
        g_autofree char *path = g_strconcat(prefix, child->name, NULL);
        if (text_matches(path, DROPPED))
            xmlAddChild(node, xmlDocCopyNode(child, node->doc, TRUE));
    }
}

static gboolean fill_devices(xmlNode *devices, xmlNode *own_devices, GError **error)
{
    for (xmlNode *node = xmlFirstElementChild(devices); node; node = xmlNextElementSibling(node)) {
        g_autofree char *prefix = g_strconcat("devices/", node->name, "/", NULL);
        xmlNode *own_device = find_own_device(own_devices, node);
        if (xmlStrEqual(node->name, BAD_CAST "disk") &&
            (!own_device ||
             !xml_find_child(own_device, "readonly") != !xml_find_child(node, "readonly")))
            return fail_foreign("a disk that is not the VM's", error);
        copy_host_elements(node, own_device, prefix);
        /* Marks the plan's device as used, so that no two get the same file or MAC. */
        if (xmlStrEqual(node->name, BAD_CAST "disk") ||
            xmlStrEqual(node->name, BAD_CAST "interface"))
            xmlNodeSetName(own_device, BAD_CAST "taken");
    }
    return TRUE;
}

/* Refuses duplicate elements, since only the first would get this host's values. */
static gboolean check_structure(xmlDoc *document, const MachinePlan *plan, GError **error)
{
    g_autofree char *type = document ? xml_query(document, "/domain/@type") : NULL;
    if (!type || document->intSubset ||
        xml_query_number(
            document, "count(/domain[count(devices) = 1][count(os) = 1][count(vcpu) = 1])") != 1 ||
        xml_query_number(document, "count(/domain/devices/interface)") != plan->nics->len)
        return fail(error, ERROR_INVALID,
                    "its domain is not one that dvpnode creates; restart the VM");
    return g_str_equal(type, plan->host.kvm ? "kvm" : "qemu") ||
           fail(error, ERROR_INVALID,
                "it runs %s KVM, and this host's guests do not; stop it first",
                plan->host.kvm ? "without" : "with");
}

static gboolean check_size(xmlDoc *document, const MachinePlan *plan, GError **error)
{
    gint64 max_kib = plan->memory_kib + MEMORY_ROUNDING_KIB;
    g_autofree char *xpath = g_strdup_printf(
        "count(/domain[not(memory > %" G_GINT64_FORMAT ")]"
        "[sum(cpu/numa/cell/@memory | devices/memory/target/size) <= %" G_GINT64_FORMAT "]"
        "[vcpu/@current <= %u or vcpu <= %u])",
        max_kib, max_kib, plan->cores, plan->cores);
    return xml_query_number(document, xpath) == 1 ||
           fail(error, ERROR_INVALID,
                "its domain is larger than its recorded settings; restart the VM");
}

xmlDoc *migration_dst_adapt_xml(const char *sent, const MachinePlan *plan, GError **error)
{
    g_autoptr(xmlDoc) document = xml_parse_and_free(g_strdup(sent));
    if (!check_structure(document, plan, error))
        return NULL;
    g_autoptr(xmlDoc) rendered = xml_parse_and_free(domain_xml_render(plan));
    xmlNode *domain = xmlDocGetRootElement(document), *own = xmlDocGetRootElement(rendered);
    if (!prune(domain, "", error) || !check_size(document, plan, error) ||
        !fill_devices(xml_child(domain, "devices"), xml_child(own, "devices"), error))
        return NULL;

    copy_host_elements(domain, own, "");
    copy_host_elements(xml_child(domain, "os"), xml_child(own, "os"), "os/");
    xmlUnsetProp(xml_child(domain, "vcpu"), BAD_CAST "cpuset");
    if (plan->host.shared_cpus)
        xmlSetProp(xml_child(domain, "vcpu"), BAD_CAST "cpuset", BAD_CAST plan->host.shared_cpus);
    return g_steal_pointer(&document);
}
