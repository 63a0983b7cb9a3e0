/* dvpnode render: prints the domain XML for an instance in manifests, without an agent. */
#include <stdio.h>

#include "agent/controllers/vm/devices/disk.h"
#include "agent/controllers/vm/devices/nic.h"
#include "agent/controllers/vm/plan.h"
#include "agent/host/gpu_plan.h"
#include "agent/runtime/builtins.h"
#include "base/error.h"
#include "cli/commands/commands.h"
#include "cli/common/targets.h"
#include "cli/manifest/apply_order.h"
#include "cli/output/terminal.h"
#include "model/annotations.h"
#include "model/class_spec.h"
#include "model/expand.h"
#include "model/sizing.h"
#include "vm/accelerator.h"
#include "vm/xml/domain.h"

/* Derives a UID from the object's key, so that renderings can be compared. Real UIDs are random. */
static void set_placeholder_uid(Object *object)
{
    g_autofree char *key = object_key(object);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, key, -1);
    text_take(&object->metadata.uid, g_strdup_printf("%.8s-%.4s-4%.3s-8%.3s-%.12s", hash, hash + 8,
                                                     hash + 12, hash + 15, hash + 18));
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
    const char *name = document ? instance_class_name_of(document->object) : NULL;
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

static Object *first_instance_of(const Document *group)
{
    const InstanceTemplate *template = &as_instance_group(group->object)->spec.template;
    g_autofree char *name = g_strdup_printf("%.61s-0", unstructured_display_name(group->json));
    Object *instance = object_new(KIND_INSTANCE, object_namespace(group->object), name);
    typed_set(&instance->metadata.labels, &template->metadata.labels);
    typed_set(&instance->metadata.annotations, &template->metadata.annotations);
    typed_set(&as_instance(instance)->spec, &template->spec);
    set_placeholder_uid(instance);
    return instance;
}

static Object *instance_of(const Document *document, const Document *class, const char *namespace)
{
    if (is_group(document))
        return first_instance_of(document);
    /* Unlike a class name, a host name cannot contain dots or exceed 63 characters. */
    g_autofree char *name = g_strdelimit(
        g_strndup(unstructured_display_name(document ? document->json : class->json), 63), ".",
        '-');
    Object *instance =
        document ? object_copy(document->object) : object_new(KIND_INSTANCE, namespace, name);
    text_set(&instance->metadata.name, name);
    set_placeholder_uid(instance);
    return instance;
}

static VmClass *find_vm_class(const Manifests *manifests, const Vm *vm)
{
    const char *name = sizing_class_name(vm);
    const Document *document = manifests_find(manifests, KIND_VM_CLASS, name);
    if (document && as_vm_class(document->object)->spec.cpu.type == CPU_TYPE_DISCOVERY)
        say("warning: the agent discovers the CPU of %s; assuming that of generic", name);
    if (document)
        return as_vm_class(object_ref(document->object));
    VmClass *assumed = as_vm_class(object_new(KIND_VM_CLASS, NULL, name));
    if (!builtins_include(assumed))
        say("warning: the files hold no VirtualMachineClass %s; assuming the CPU of generic", name);
    return assumed;
}

/* Returns the disks, with the status that the agent would give them. Assumes that images are qcow2
 * and that storage classes behave like the built-in class. */
static GPtrArray *simulate_disks(const GPtrArray *children)
{
    GPtrArray *disks = g_ptr_array_new();
    for (guint i = 0; i < children->len; i++) {
        Object *child = children->pdata[i];
        set_placeholder_uid(child);
        if (child->kind->id != KIND_DISK)
            continue;
        Volume *disk = as_volume(child);
        const ObjectRef *source = &disk->spec.data_source.object_ref;
        g_ptr_array_add(disks, disk);
        text_set(&disk->status.format, "qcow2");
        if (!source->kind || source->kind->id == KIND_DISK)
            continue;
        g_autoptr(Object) image =
            object_new(source->kind->id, object_namespace(disk), source->name);
        set_placeholder_uid(image);
        typed_set(&disk->status.base, &(CachedFile){ .id = object_uid(image), .format = "qcow2" });
    }
    return disks;
}

static gboolean report_unavailable(const Manifests *manifests, const Document *instance,
                                   const Document *class)
{
    const char *name = sizing_class_name(class->object);
    const Document *vm_class = manifests_find(manifests, KIND_VM_CLASS, name);
    const Document *used[] = { instance, class, vm_class };
    sizing_check(class->object, vm_class ? as_vm_class(vm_class->object) : NULL, SEVERITY_ERROR,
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

static GPtrArray *find_gpu_classes(const Manifests *manifests, const Vm *vm, GError **error)
{
    g_autoptr(GPtrArray) classes = g_ptr_array_new();
    list_foreach (gpu, &vm->spec.gpus) {
        const char *name = gpu->gpu_class_name;
        const Document *class = manifests_find(manifests, KIND_GPU_CLASS, name);
        if (!class) {
            fail(error, ERROR_NOT_FOUND,
                 "the files hold no GPUClass named %s; add it with -f. For classes that fit this "
                 "host, run: dvpnode inspect gpus --suggest-classes",
                 name);
            return NULL;
        }
        g_ptr_array_add(classes, class->object);
    }
    return g_steal_pointer(&classes);
}

/* Allocates GPUs as if no VM, domain or process were using any on this host. */
static gboolean add_gpus(MachinePlan *plan, const Manifests *manifests, const Config *config,
                         const Vm *vm, const Settings *settings, GError **error)
{
    g_autoptr(GPtrArray) classes = find_gpu_classes(manifests, vm, error);
    if (!classes || !classes->len)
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
        annotations_check(NULL, document->json, document->problems);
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

    g_autoptr(Object) instance = instance_of(document, class, options_namespace(options));
    g_autoptr(InstanceClassSpec) spec = class_spec_of(as_instance_class(class->object));
    g_autoptr(GPtrArray) children = expand_instance(spec, as_instance(instance));
    g_autoptr(GPtrArray) disks = simulate_disks(children);
    const Vm *vm = as_vm(children->pdata[children->len - 1]);
    g_autoptr(VmClass) vm_class = find_vm_class(manifests, vm);
    const char *blocker = config_kvm_blocker(config);
    if (blocker)
        say("warning: %s: %s", TCG_WARNING, blocker);
    g_autoptr(Settings) settings = settings_of(vm, vm_class, 0);
    g_autoptr(MachinePlan) plan = machine_plan(config, !blocker, vm, settings);
    disk_device_plan_spec(plan, &(Runtime){ config }, settings, disks);
    nic_device_plan(plan, config, vm);
    if (!add_gpus(plan, manifests, config, vm, settings, &error) ||
        (settings->dedicated_cores && !add_dedicated_cores(plan, config, &error)))
        return say_failure(error);

    g_autofree char *xml = domain_xml_render(plan);
    printf("%s\n", g_strchomp(xml));
    return EXIT_SUCCESS;
}

const Command render_command = {
    .name = "render",
    .summary = "Print the libvirt domain XML of an instance, without the agent.\n"
               "If the files have no instance, the command renders a group's first instance, or\n"
               "an instance named after the class.\n"
               "The UUID, file names and serials are placeholders, and there is no MAC yet.\n"
               "GPUs are chosen from this host as if all were idle. The files must include the\n"
               "GPUClasses.",
    .examples = "  dvpnode render -f worker-class.yaml\n"
                "  dvpnode render -f worker-class.yaml -f worker-1.yaml\n",
    .flags = "filename namespace config",
    .run = render,
};
