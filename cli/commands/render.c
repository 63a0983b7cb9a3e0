/* dvpnode render: prints the domain XML for an instance in manifests, without an agent. */
#include <stdio.h>

#include "agent/controllers/vm/plan.h"
#include "agent/host/gpu_plan.h"
#include "agent/runtime/builtins.h"
#include "base/error.h"
#include "cli/commands/commands.h"
#include "cli/common/targets.h"
#include "cli/manifest/manifest.h"
#include "cli/output/terminal.h"
#include "model/annotations.h"
#include "model/class_spec.h"
#include "model/expand.h"
#include "model/sizing.h"
#include "vm/accelerator.h"
#include "vm/xml/domain.h"

/* Derives a UID from the object's key, so that renderings can be compared. Real UIDs are random. */
static void set_placeholder_uid(json_t *object)
{
    g_autofree char *key = object_key(object);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, key, -1);
    json_put(object, "metadata.uid",
             json_sprintf("%.8s-%.4s-4%.3s-8%.3s-%.12s", hash, hash + 8, hash + 12, hash + 15,
                          hash + 18));
}

static unsigned count_kind(const Manifests *manifests, KindId kind)
{
    unsigned count = 0;
    for (guint i = 0; i < manifests->documents->len; i++)
        count += object_kind(((Document *)manifests->documents->pdata[i])->object)->id == kind;
    return count;
}

static gboolean is_group(const Document *document)
{
    return document && object_kind(document->object)->id == KIND_INSTANCE_GROUP;
}

/* Finds the class to render. `document` is an instance, a group or NULL. */
static Document *choose_class(const Manifests *manifests, const Document *document, GError **error)
{
    const char *field = is_group(document) ? GROUP_CLASS_FIELD : "spec.instanceClassName";
    const char *name = document ? json_text_at(document->object, field) : NULL;
    unsigned choices =
        count_kind(manifests, document ? object_kind(document->object)->id : KIND_INSTANCE_CLASS);
    Document *class = manifests_find(manifests, KIND_INSTANCE_CLASS, name);
    if (choices > 1)
        fail(error, ERROR_INVALID,
             "the files hold %u %s; give one, or one DVPInstance and its class", choices,
             is_group(document) ? "groups"
             : document         ? "instances"
                                : "classes");
    else if (!class)
        fail(error, ERROR_NOT_FOUND, "the files hold no DVPInstanceClass%s%s; add it with -f",
             name ? " named " : "", name ? name : "");
    return choices > 1 ? NULL : class;
}

static json_t *first_instance_of(const json_t *group)
{
    g_autofree char *name = g_strdup_printf("%.61s-0", object_display_name(group));
    json_t *instance = object_new(KIND_INSTANCE, object_namespace(group), name);
    json_object_update(json_at(instance, "metadata"), json_at(group, "spec.template.metadata"));
    json_put(instance, "spec", json_deep_copy(json_at(group, "spec.template.spec")));
    set_placeholder_uid(instance);
    return instance;
}

static json_t *instance_of(const Document *document, const Document *class, const char *namespace)
{
    if (is_group(document))
        return first_instance_of(document->object);
    /* Unlike a class name, a host name cannot contain dots or exceed 63 characters. */
    g_autofree char *name = g_strdelimit(
        g_strndup(object_display_name(document ? document->object : class->object), 63), ".", '-');
    json_t *instance =
        document ? json_deep_copy(document->object) : object_new(KIND_INSTANCE, namespace, name);
    json_put_text(instance, "metadata.name", name);
    set_placeholder_uid(instance);
    return instance;
}

static json_t *find_vm_class(const Manifests *manifests, const json_t *vm)
{
    const char *name = sizing_class_name(vm);
    const Document *document = manifests_find(manifests, KIND_VM_CLASS, name);
    if (document && json_text_is(document->object, "spec.cpu.type", "Discovery"))
        say("warning: the agent discovers the CPU of %s; assuming that of generic", name);
    if (document)
        return json_incref(document->object);
    json_t *assumed = object_new(KIND_VM_CLASS, NULL, name);
    if (!builtins_include(assumed))
        say("warning: the files hold no VirtualMachineClass %s; assuming the CPU of generic", name);
    return assumed;
}

/* Returns the disks, with the status that the agent would give them. Assumes that images are qcow2
 * and that storage classes behave like the built-in class. */
static json_t *simulate_disks(const json_t *children)
{
    json_t *disks = json_array();
    size_t i;
    json_t *child;
    json_array_foreach (children, i, child) {
        json_t *source = json_at(child, "spec.dataSource.objectRef");
        set_placeholder_uid(child);
        if (object_kind(child)->id == KIND_DISK)
            json_array_append(disks, child);
        json_put_text(child, "status.format", "qcow2");
        if (!source || object_kind(source)->id == KIND_DISK)
            continue;
        g_autoptr(json_t) image = object_new(object_kind(source)->id, object_namespace(child),
                                             json_text_at(source, "name"));
        set_placeholder_uid(image);
        json_put(child, "status.base",
                 json_pack("{s:s, s:s}", "id", object_uid(image), "format", "qcow2"));
    }
    return disks;
}

static gboolean report_unavailable(const Manifests *manifests, const Document *instance,
                                   const Document *class)
{
    const char *name = sizing_class_name(class->object);
    const Document *vm_class = manifests_find(manifests, KIND_VM_CLASS, name);
    const Document *used[] = { instance, class, vm_class };
    sizing_check(class->object, vm_class ? vm_class->object : NULL, SEVERITY_ERROR,
                 class->problems);
    gboolean found = FALSE;
    for (size_t i = 0; i < G_N_ELEMENTS(used); i++) {
        if (!used[i])
            continue;
        document_report(used[i], used[i]->problems, SEVERITY_WARNING);
        found |= problems_have_severity(used[i]->problems, SEVERITY_UNSUPPORTED);
    }
    return found;
}

static json_t *find_gpu_classes(const Manifests *manifests, const json_t *vm, GError **error)
{
    g_autoptr(json_t) classes = json_array();
    size_t i;
    json_t *gpu;
    json_array_foreach (json_at(vm, "spec.gpus"), i, gpu) {
        const char *name = json_text_at(gpu, "gpuClassName");
        const Document *class = manifests_find(manifests, KIND_GPU_CLASS, name);
        if (!class) {
            fail(error, ERROR_NOT_FOUND,
                 "the files hold no GPUClass named %s; add it with -f. For classes that fit this "
                 "host, run: dvpnode inspect gpus --suggest-classes",
                 name);
            return NULL;
        }
        json_array_append(classes, class->object);
    }
    return g_steal_pointer(&classes);
}

/* Allocates GPUs as if no VM, domain or process were using any on this host. */
static gboolean add_gpus(MachinePlan *plan, const Manifests *manifests, const Config *config,
                         const json_t *vm, const json_t *settings, GError **error)
{
    g_autoptr(json_t) classes = find_gpu_classes(manifests, vm, error);
    if (!json_array_size(classes))
        return classes != NULL;
    g_autoptr(GpuInventory) inventory = gpu_inventory_scan();
    g_autoptr(GpuUses) uses = gpu_uses_new(config->reserved_gpus);
    g_autoptr(GpuHost) host = gpu_host_read(plan->host.kvm);
    g_auto(GpuPlan) gpus = gpu_plan(config, vm, settings, classes, inventory, uses, host);
    if (gpus.blocker)
        return fail(error, ERROR_INVALID, "%s/%s %s. %s", object_namespace(vm), object_name(vm),
                    gpus.blocker->message, gpus.blocker->tip);

    if (gpus.choice->fabric_warning)
        say("warning: %s", gpus.choice->fabric_warning);
    for (guint i = 0; i < gpus.guest_topology->warnings->len; i++)
        say("warning: %s", (char *)gpus.guest_topology->warnings->pdata[i]);
    plan_set_guest_topology(plan, g_steal_pointer(&gpus.guest_topology));
    return TRUE;
}

static gboolean add_dedicated_cores(MachinePlan *plan, const Config *config, GError **error)
{
    plan_dedicate_cpus(plan, config->host.dedicated_cpus);
    return plan->dedicated_cpus->len == plan->cores ||
           fail(error, ERROR_INVALID,
                "it needs %u dedicated cores, and [host] dedicated_cpus in the agent's "
                "configuration has %u",
                plan->cores, plan->dedicated_cpus->len);
}

static int render(const Options *options)
{
    if (!options->files)
        return say_usage("name the manifests with -f");
    g_autoptr(Manifests) manifests = manifests_read(options->files, options->namespace);
    for (guint i = 0; i < manifests->documents->len; i++) {
        Document *document = manifests->documents->pdata[i];
        annotations_check(NULL, document->object, document->problems);
    }
    if (!manifests_check(manifests))
        return EXIT_FAILURE;
    g_autoptr(GError) error = NULL;
    const Document *document = manifests_find(manifests, KIND_INSTANCE, NULL);
    if (!document)
        document = manifests_find(manifests, KIND_INSTANCE_GROUP, NULL);
    const Document *class = choose_class(manifests, document, &error);
    g_autoptr(Config) config = class ? config_load(options->config, &error) : NULL;
    if (!config)
        return say_failure(error);
    if (report_unavailable(manifests, document, class))
        return EXIT_FAILURE;

    g_autoptr(json_t) instance = instance_of(document, class, options_namespace(options));
    g_autoptr(json_t) spec = class_spec_of(class->object);
    g_autoptr(json_t) children = expand_instance(spec, instance);
    g_autoptr(json_t) disks = simulate_disks(children);
    json_t *vm = json_array_get(children, json_array_size(children) - 1);
    g_autoptr(json_t) vm_class = find_vm_class(manifests, vm);
    const char *blocker = config_kvm_blocker(config);
    if (blocker)
        say("warning: %s: %s", TCG_WARNING, blocker);
    g_autoptr(json_t) settings = settings_of(vm, vm_class, 0);
    g_autoptr(MachinePlan) plan = machine_plan(&(Agent){ config }, !blocker, vm, settings, disks);
    if (!add_gpus(plan, manifests, config, vm, settings, &error) ||
        (json_at(settings, "dedicatedCores") && !add_dedicated_cores(plan, config, &error)))
        return say_failure(error);

    g_autofree char *xml = domain_xml_render(plan);
    printf("%s\n", g_strchomp(xml));
    return EXIT_SUCCESS;
}

const Command render_command = {
    .name = "render",
    .summary = "Print the libvirt domain XML of an instance, with no agent.\n"
               "With no instance, it renders a group's first one, or one named after the class.\n"
               "The UUID, file names and serials are placeholders, and there is no MAC yet.\n"
               "GPUs are this host's, as if all were idle. The files must hold their GPUClasses.",
    .examples = "  dvpnode render -f worker-class.yaml\n"
                "  dvpnode render -f worker-class.yaml -f worker-1.yaml\n",
    .flags = "filename namespace config",
    .run = render,
};
