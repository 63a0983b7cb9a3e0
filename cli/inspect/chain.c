/* Builds the tree of an object's children and dependencies, down to the GPUs and the domain. */
#include "agent/host/gpu_claims.h"
#include "base/text.h"
#include "cli/common/targets.h"
#include "cli/inspect/inspect.h"
#include "cli/inspect/verdict.h"
#include "model/membership.h"
#include "vm/plan.h"

#define KIND_FROM_REFERENCE KIND_COUNT
#define TEMPLATE "spec.virtualMachine."

enum {
    /* A group's instances usually fail for the same reason, so only a few are expanded. */
    MAX_EXPANDED_INSTANCES = 3,
};

/* The field at `path` holds a name, a reference or a list of references. */
typedef struct {
    KindId from;
    KindId to;
    const char *path;
    const char *name_key; /* The key of the name in a reference. NULL for a plain name. */
} Reference;

/* The KIND_DISK rows also apply to images. */
static const Reference references[] = {
    { KIND_INSTANCE_CLASS, KIND_VM_CLASS, TEMPLATE "virtualMachineClassName" },
    { KIND_INSTANCE_CLASS, KIND_PRIORITY_CLASS, TEMPLATE "priorityClassName" },
    { KIND_INSTANCE_CLASS, KIND_GPU_CLASS, TEMPLATE "gpus", "gpuClassName" },
    { KIND_INSTANCE_CLASS, KIND_FROM_REFERENCE, "spec.rootDisk.image", "name" },
    { KIND_INSTANCE_CLASS, KIND_STORAGE_CLASS, "spec.rootDisk.storageClass" },
    { KIND_VM, KIND_VM_CLASS, "spec.virtualMachineClassName" },
    { KIND_VM, KIND_PRIORITY_CLASS, "spec.priorityClassName" },
    { KIND_VM, KIND_SECRET, "spec.provisioning.userDataRef.name" },
    { KIND_VM, KIND_VM_ADDRESS, "spec.virtualMachineIPAddressName" },
    { KIND_VM, KIND_FROM_REFERENCE, "spec.blockDeviceRefs", "name" },
    { KIND_VM, KIND_FROM_REFERENCE, "status.blockDeviceRefs", "name" },
    { KIND_VM, KIND_GPU_CLASS, "spec.gpus", "gpuClassName" },
    { KIND_DISK, KIND_FROM_REFERENCE, "spec.dataSource.objectRef", "name" },
    { KIND_DISK, KIND_SECRET, "spec.dataSource.http.secretRef", "name" },
    { KIND_DISK, KIND_SECRET, "spec.dataSource.containerImage.imagePullSecret", "name" },
    { KIND_DISK, KIND_STORAGE_CLASS, "spec.persistentVolumeClaim.storageClassName" },
    { KIND_DISK, KIND_STORAGE_CLASS, "status.storageClassName" },
    { KIND_DISK_SNAPSHOT, KIND_DISK, "spec.virtualDiskName" },
    { KIND_ATTACHMENT, KIND_FROM_REFERENCE, "spec.blockDeviceRef", "name" },
    { KIND_ATTACHMENT, KIND_VM, "spec.virtualMachineName" },
    { KIND_VM_OPERATION, KIND_VM, "spec.virtualMachineName" },
    { KIND_MIGRATION, KIND_PEER, "spec.peer" },
};

typedef struct {
    const Snapshot *snapshot;
    const char *namespace; /* Resolves the references of cluster-scoped objects such as classes. */
    json_t *links;
    GHashTable *visited; /* Each object is listed once, which also breaks cycles of data sources. */
} Walk;

static void add_object_tree(Walk *walk, int depth, KindId kind, const char *namespace,
                            const char *name);

const json_t *inspect_machine_of(const Snapshot *snapshot, const json_t *object)
{
    KindId kind = object_kind(object)->id;
    if (kind != KIND_INSTANCE)
        return kind == KIND_VM ? object : NULL;
    json_t *vm =
        inspect_snapshot_find(snapshot, KIND_VM, object_namespace(object), object_name(object));
    return vm && object_is_owned_by(vm, object) ? vm : NULL;
}

/* Takes ownership of `verdict`. */
static void add_link(Walk *walk, int depth, const char *kind, const char *namespace,
                     const char *name, json_t *verdict)
{
    json_t *link = json_pack("{s:i, s:s, s:s*, s:s}", "depth", depth, "kind", kind, "namespace",
                             namespace, "name", name);
    json_object_update_new(link, verdict);
    json_array_append_new(walk->links, link);
}

static void follow_reference(Walk *walk, int depth, const Reference *row, const json_t *value,
                             const char *namespace)
{
    size_t i;
    json_t *item;
    json_array_foreach (value, i, item)
        follow_reference(walk, depth, row, item, namespace);
    const char *name =
        row->name_key ? json_text_at(value, row->name_key) : json_string_value(value);
    const char *explicit_namespace = json_text_at(value, "namespace");
    const Kind *kind = row->to == KIND_FROM_REFERENCE ? object_kind(value) : &kinds[row->to];
    if (kind && !text_is_empty(name))
        add_object_tree(walk, depth, kind->id,
                        text_is_empty(explicit_namespace) ? namespace : explicit_namespace, name);
}

static void add_gpus(Walk *walk, int depth, const json_t *vm)
{
    g_autoptr(json_t) claims = gpu_claims_list(json_at(vm, "status"));
    size_t i;
    json_t *claim;
    json_array_foreach (claims, i, claim) {
        const PciFunction *card = gpu_claim_find(claim, walk->snapshot->scan->inventory);
        const char *model = json_text_at(claim, json_at(claim, "name") ? "name" : "pciID");
        g_autofree char *message =
            card ? g_strconcat(model, ", on ", card->driver ? card->driver : "no driver", NULL)
                 : g_strconcat("the ", model, " is no longer at this address", NULL);
        add_link(walk, depth, json_at(claim, "gpuClassName") ? "GPU" : "NVSwitch", NULL,
                 json_text_at(claim, "address"),
                 card ? verdict_new(HEALTH_GOOD, "Held", message, NULL)
                      : verdict_new(HEALTH_BAD, "Missing", message, "See: dvpnode inspect gpus"));
    }
}

static void add_domain(Walk *walk, int depth, const json_t *vm)
{
    const DomainView *domain = inspect_snapshot_domain(walk->snapshot, vm);
    g_autofree char *name = plan_domain_name(vm);
    g_autofree char *type = domain && domain->xml ? xml_query(domain->xml, "/domain/@type") : NULL;
    const char *state = domain ? domain->state : "Unknown";
    const char *message = !domain                     ? "libvirt does not answer"
                          : g_str_equal(state, "Off") ? "no QEMU runs for it"
                          : g_strcmp0(type, "kvm")    ? "emulated, without KVM"
                                                      : "with KVM";
    add_link(walk, depth, "Domain", NULL, name,
             verdict_new(g_str_equal(state, "Running") ? HEALTH_GOOD : HEALTH_WAITING, state,
                         message, NULL));
}

static void add_references(Walk *walk, int depth, const json_t *object)
{
    KindId kind = kind_is_image(object_kind(object)->id) ? KIND_DISK : object_kind(object)->id;
    const char *namespace = object_namespace(object) ? object_namespace(object) : walk->namespace;
    for (const Reference *row = references; row < references + G_N_ELEMENTS(references); row++)
        if (row->from == kind)
            follow_reference(walk, depth, row, json_at(object, row->path), namespace);
}

/* Adds one object without its dependencies. Returns it if it exists and was not listed yet. */
static json_t *add_object_link(Walk *walk, int depth, KindId kind, const char *namespace,
                               const char *name)
{
    if (!g_hash_table_add(walk->visited, object_key_for(kind, namespace, name)))
        return NULL;
    json_t *object = inspect_snapshot_find(walk->snapshot, kind, namespace, name);
    g_autofree char *tip =
        g_strdup_printf("Create the %s %s, or correct the name.", kinds[kind].name, name);
    json_t *verdict = object ? verdict_of(walk->snapshot, object)
                      : kind == KIND_SECRET && !walk->snapshot->knows_secrets
                          ? verdict_new(HEALTH_WAITING, "Unknown", "you may not read Secrets", NULL)
                          : verdict_new(HEALTH_BAD, "Missing", "it does not exist", tip);
    add_link(walk, depth, kinds[kind].name, kinds[kind].namespaced ? namespace : NULL, name,
             verdict);
    return object;
}

static void add_object_tree(Walk *walk, int depth, KindId kind, const char *namespace,
                            const char *name)
{
    json_t *object = add_object_link(walk, depth, kind, namespace, name);
    if (!object)
        return;
    add_references(walk, depth + 1, object);
    if (kind == KIND_VM) {
        add_gpus(walk, depth + 1, object);
        add_domain(walk, depth + 1, object);
    }
}

/* Adds the instance's VM or, while there is none, the objects that its class refers to. */
static void add_children(Walk *walk, int depth, const json_t *instance, const json_t *class)
{
    if (inspect_machine_of(walk->snapshot, instance))
        add_object_tree(walk, depth, KIND_VM, object_namespace(instance), object_name(instance));
    else if (class)
        add_references(walk, depth, class);
}

static void add_instance(Walk *walk, const json_t *instance)
{
    json_t *class = add_object_link(walk, 0, KIND_INSTANCE_CLASS, NULL,
                                    json_text_at(instance, "spec.instanceClassName"));
    add_object_link(walk, 1, KIND_INSTANCE, object_namespace(instance), object_name(instance));
    add_children(walk, 2, instance, class);
}

static int compare_indexes(gconstpointer a, gconstpointer b)
{
    gint64 first = text_number_after(object_label_value(*(json_t *const *)a, INDEX_LABEL), "");
    gint64 second = text_number_after(object_label_value(*(json_t *const *)b, INDEX_LABEL), "");
    return (first > second) - (first < second);
}

static void add_group(Walk *walk, const json_t *group)
{
    json_t *class =
        add_object_link(walk, 0, KIND_INSTANCE_CLASS, NULL, json_text_at(group, GROUP_CLASS_FIELD));
    add_object_link(walk, 1, KIND_INSTANCE_GROUP, object_namespace(group), object_name(group));
    g_autoptr(GPtrArray) instances = inspect_snapshot_list(walk->snapshot, KIND_INSTANCE);
    g_ptr_array_sort(instances, compare_indexes);
    int expanded = 0;
    for (guint i = 0; i < instances->len; i++) {
        const json_t *instance = instances->pdata[i];
        if (!object_is_owned_by(instance, group))
            continue;
        add_object_link(walk, 2, KIND_INSTANCE, object_namespace(instance), object_name(instance));
        const json_t *link = json_array_get(walk->links, json_array_size(walk->links) - 1);
        if (json_text_is(link, "health", HEALTH_BAD) && expanded++ < MAX_EXPANDED_INSTANCES)
            add_children(walk, 3, instance, class);
    }
}

json_t *inspect_chain(const Snapshot *snapshot, const json_t *object)
{
    const char *namespace = object_namespace(object), *name = object_name(object);
    g_autoptr(GHashTable) visited = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Walk walk = { snapshot, namespace ? namespace : DEFAULT_NAMESPACE, json_array(), visited };
    json_t *instance =
        namespace ? inspect_snapshot_find(snapshot, KIND_INSTANCE, namespace, name) : NULL;
    if (object_kind(object)->id == KIND_INSTANCE_GROUP)
        add_group(&walk, object);
    else if (instance && (instance == object || inspect_machine_of(snapshot, instance) == object))
        add_instance(&walk, instance);
    else
        add_object_tree(&walk, 0, object_kind(object)->id, namespace, name);
    return walk.links;
}
