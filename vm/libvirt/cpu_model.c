#include "vm/libvirt/cpu_model.h"

#include "base/text.h"
#include "base/xml.h"

#define HOST_MODEL "/*/cpu/mode[@name='host-model']"
#define MODELS "/*/cpu/mode[@name='custom']/model"

static void add_features(xmlNode *cpu, xmlDoc *capabilities, const char *policy)
{
    g_autofree char *path = g_strdup_printf(HOST_MODEL "/feature[@policy='%s']/@name", policy);
    g_auto(GStrv) names = xml_query_all(capabilities, path);
    for (char **name = names; *name; name++)
        xml_add(cpu, "feature", "policy", policy, "name", *name, NULL);
}

/* libvirt reports the host CPU as a model plus differences. A baseline lists every feature. */
static GStrv read_features(virConnect *connection, xmlDoc *capabilities, const char *type)
{
    g_autofree char *model = xml_query(capabilities, HOST_MODEL "/model");
    g_autoptr(xmlDoc) cpu = xml_new("cpu", "mode", "custom", NULL);
    xml_add_text(xmlDocGetRootElement(cpu), "model", model, NULL);
    add_features(xmlDocGetRootElement(cpu), capabilities, "require");
    add_features(xmlDocGetRootElement(cpu), capabilities, "disable");

    g_autofree char *text = xml_print(cpu);
    g_autoptr(xmlDoc) baseline = xml_parse_and_free(virConnectBaselineHypervisorCPU(
        connection, NULL, "x86_64", "q35", type, (const char *[]){ text }, 1,
        VIR_CONNECT_BASELINE_CPU_EXPAND_FEATURES | VIR_CONNECT_BASELINE_CPU_MIGRATABLE));
    return xml_query_all(baseline ? baseline : cpu, "/cpu/feature[@policy='require']/@name");
}

GuestSupport *guest_support_read(virConnect *connection, gboolean kvm, GError **error)
{
    const char *type = kvm ? "kvm" : "qemu";
    g_autoptr(xmlDoc) capabilities = xml_parse_and_free(
        virConnectGetDomainCapabilities(connection, NULL, "x86_64", "q35", type, 0));
    char *machine_type = capabilities ? xml_query(capabilities, "/*/machine") : NULL;
    if (!machine_type) {
        fail_libvirt(error, kvm ? "find a QEMU with KVM and q35" : "find a QEMU with q35");
        return NULL;
    }

    GuestSupport *support = g_new(GuestSupport, 1);
    *support = (GuestSupport){
        machine_type,
        xml_query_all(capabilities, MODELS "[@usable='yes']"),
        xml_query_all(capabilities, MODELS),
        read_features(connection, capabilities, type),
    };
    return support;
}

void guest_support_free(GuestSupport *support)
{
    g_free(support->machine_type);
    g_strfreev(support->usable_models);
    g_strfreev(support->known_models);
    g_strfreev(support->features);
    g_free(support);
}

char *cpu_model_blocker(const GuestSupport *support, const char *model)
{
    if (text_index((const char *const *)support->usable_models, model) >= 0)
        return NULL;

    g_autofree char *quoted = text_quote(model);
    g_autofree char *usable = g_strjoinv(", ", support->usable_models);
    gboolean known = text_index((const char *const *)support->known_models, model) >= 0;
    return g_strdup_printf("%s the CPU model %s; this host can run %s",
                           known ? "this host lacks features of" : "libvirt does not know", quoted,
                           *usable ? usable : "only the types Host and HostPassthrough");
}

char *cpu_features_blocker(const GuestSupport *support, const TextList *features)
{
    const char *const *present = (const char *const *)support->features;
    list_foreach (feature, features) {
        const char *name = *feature;
        if (text_index(present, name) >= 0)
            continue;

        g_autofree char *quoted = text_quote(name);
        const char *nearest = text_nearest(name, present);
        if (g_str_equal(name, "vmx") || g_str_equal(name, "svm"))
            return g_strdup_printf("this host cannot give guests %s; nested virtualization needs "
                                   "vmx on Intel or svm on AMD, and kvm_intel or kvm_amd loaded "
                                   "with nested=1",
                                   name);
        return g_strdup_printf("this host's CPU has no feature %s%s%s", quoted,
                               nearest ? "; the nearest name is " : "", nearest ? nearest : "");
    }
    return NULL;
}
