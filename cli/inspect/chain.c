/* Builds the tree of an object's children and dependencies, down to the GPUs and the domain. */
#include "agent/host/gpu_claims.h"
#include "api/references.h"
#include "base/text.h"
#include "cli/inspect/inspect.h"
#include "cli/inspect/verdict.h"
#include "model/membership.h"
#include "vm/plan.h"

enum {
    /* A group's instances usually fail for the same reason, so only a few are expanded. */
    MAX_EXPANDED_INSTANCES = 3,
};

typedef struct {
    const Snapshot *snapshot;
    const char *namespace; /* Resolves the references of cluster-scoped objects such as classes. */
    VerdictList *links;
    GHashTable *visited; /* Each object is listed once, which also breaks cycles of data sources. */
} Walk;

static void add_object_tree(Walk *walk, int depth, const Kind *kind, const char *namespace,
                            const char *name);

const Vm *inspect_machine_of(const Snapshot *snapshot, AnyObject any)
{
    const Object *object = any.object;
    if (object->kind->id != KIND_INSTANCE)
        return object->kind->id == KIND_VM ? as_vm(object) : NULL;
    const Vm *vm = as_vm(inspect_snapshot_find(snapshot, &kinds[KIND_VM], object_namespace(object),
                                               object_name(object)));
    return vm && object_is_owned_by(vm, object) ? vm : NULL;
}

/* Takes ownership of `verdict`. */
static void add_link(Walk *walk, int depth, const char *kind, const char *namespace,
                     const char *name, Verdict *verdict)
{
    optional_set(verdict, depth, depth);
    verdict_set_subject(verdict, kind, namespace, name);
    list_append(walk->links, verdict);
    typed_free(verdict);
}

static void add_gpus(Walk *walk, int depth, const GpuClaimList *claims)
{
    list_foreach (claim, claims) {
        const PciFunction *card = gpu_claim_find(claim, walk->snapshot->scan->inventory);
        const char *model = claim->name ? claim->name : claim->pci_id;
        g_autofree char *message =
            card ? g_strconcat(model, ", on ", card->driver ? card->driver : "no driver", NULL)
                 : g_strconcat("the ", model, " is no longer at this address", NULL);
        add_link(walk, depth, claim->gpu_class_name ? "GPU" : "NVSwitch", NULL, claim->address,
                 card ? verdict_new(HEALTH_GOOD, "Held", message, NULL)
                      : verdict_new(HEALTH_BAD, "Missing", message, "See: dvpnode inspect gpus"));
    }
}

static void add_domain(Walk *walk, int depth, const Vm *vm)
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

/* An image comes before its storage class, and an attachment's device before its VM, under which
 * the device would otherwise be listed. */
static gboolean is_listed_last(const Reference *reference)
{
    return reference->kind->id == KIND_STORAGE_CLASS || reference->kind->id == KIND_VM;
}

static int compare_references(gconstpointer a, gconstpointer b)
{
    return is_listed_last(a) - is_listed_last(b);
}

static void add_references(Walk *walk, int depth, const Object *object)
{
    g_autoptr(GArray) references = object_references(object);
    g_array_sort(references, compare_references);
    for (guint i = 0; i < references->len; i++) {
        const Reference *each = &g_array_index(references, Reference, i);
        add_object_tree(walk, depth, each->kind,
                        each->namespace ? each->namespace : walk->namespace, each->name);
    }
}

/* Adds one object without its dependencies. Returns it if it exists and was not listed yet. */
static const Object *add_object_link(Walk *walk, int depth, const Kind *kind, const char *namespace,
                                     const char *name)
{
    if (!g_hash_table_add(walk->visited, object_key_for(kind->id, namespace, name)))
        return NULL;
    const Object *object = inspect_snapshot_find(walk->snapshot, kind, namespace, name);
    g_autofree char *tip =
        g_strdup_printf("Create the %s %s, or correct the name.", kind->name, name);
    Verdict *verdict =
        object ? verdict_of(walk->snapshot, object)
        : kind->id == KIND_SECRET && !walk->snapshot->knows_secrets
            ? verdict_new(HEALTH_WAITING, "Unknown", "you may not read Secrets", NULL)
            : verdict_new(HEALTH_BAD, "Missing", "it does not exist", tip);
    add_link(walk, depth, kind->name, kind->namespaced ? namespace : NULL, name, verdict);
    return object;
}

static void add_object_tree(Walk *walk, int depth, const Kind *kind, const char *namespace,
                            const char *name)
{
    const Object *object = add_object_link(walk, depth, kind, namespace, name);
    if (!object)
        return;
    add_references(walk, depth + 1, object);
    if (kind->id == KIND_VM) {
        const Vm *vm = as_vm(object);
        add_gpus(walk, depth + 1, &vm->status.gpus);
        add_gpus(walk, depth + 1, &vm->status.nv_switches);
        add_domain(walk, depth + 1, vm);
    }
}

/* Adds the instance's VM or, while there is none, the objects that its class refers to. */
static void add_children(Walk *walk, int depth, const Instance *instance, const Object *class)
{
    const Vm *vm = inspect_machine_of(walk->snapshot, instance);
    if (vm)
        add_object_tree(walk, depth, vm->kind, object_namespace(vm), object_name(vm));
    else if (class)
        add_references(walk, depth, class);
}

static void add_instance(Walk *walk, const Instance *instance)
{
    const Object *class = add_object_link(walk, 0, &kinds[KIND_INSTANCE_CLASS], NULL,
                                          instance->spec.instance_class_name);
    add_object_link(walk, 1, instance->kind, object_namespace(instance), object_name(instance));
    add_children(walk, 2, instance, class);
}

static int compare_indexes(gconstpointer a, gconstpointer b)
{
    gint64 first = text_number_after(object_label_value(*(Object *const *)a, INDEX_LABEL), "");
    gint64 second = text_number_after(object_label_value(*(Object *const *)b, INDEX_LABEL), "");
    return (first > second) - (first < second);
}

static void add_group(Walk *walk, const InstanceGroup *group)
{
    const Object *class = add_object_link(walk, 0, &kinds[KIND_INSTANCE_CLASS], NULL,
                                          group->spec.template.spec.instance_class_name);
    add_object_link(walk, 1, group->kind, object_namespace(group), object_name(group));
    g_autoptr(GPtrArray) instances = inspect_snapshot_list(walk->snapshot, KIND_INSTANCE);
    g_ptr_array_sort(instances, compare_indexes);
    int expanded = 0;
    for (guint i = 0; i < instances->len; i++) {
        const Instance *instance = instances->pdata[i];
        if (!object_is_owned_by(instance, group))
            continue;
        add_object_link(walk, 2, instance->kind, object_namespace(instance), object_name(instance));
        // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): OWNED hides that the list grew.
        Health health = walk->links->items[walk->links->len - 1].health;
        if (health == HEALTH_BAD && expanded++ < MAX_EXPANDED_INSTANCES)
            add_children(walk, 3, instance, class);
    }
}

VerdictList *inspect_chain(const Snapshot *snapshot, AnyObject any)
{
    const Object *object = any.object;
    const char *namespace = object_namespace(object), *name = object_name(object);
    g_autoptr(GHashTable) visited = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Walk walk = { snapshot, namespace ? namespace : DEFAULT_NAMESPACE, g_new0(VerdictList, 1),
                  visited };
    const Object *instance =
        namespace ? inspect_snapshot_find(snapshot, &kinds[KIND_INSTANCE], namespace, name) : NULL;
    if (object->kind->id == KIND_INSTANCE_GROUP)
        add_group(&walk, as_instance_group(object));
    else if (instance &&
             (instance == object || as_object(inspect_machine_of(snapshot, instance)) == object))
        add_instance(&walk, as_instance(instance));
    else
        add_object_tree(&walk, 0, object->kind, namespace, name);
    return walk.links;
}
