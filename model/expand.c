#include "model/expand.h"

#include "base/text.h"
#include "model/class_spec.h"
#include "model/membership.h"

#define GUEST_NAME_LABEL "dvp.deckhouse.io/hostname"
#define CLOUD_INIT_SECRET_TYPE "provisioning.virtualization.deckhouse.io/cloud-init"

enum {
    MAX_LABEL_VALUE = 63,
};

static Object *new_child(KindId kind, const char *name, const Instance *instance)
{
    Object *child = object_new(kind, object_namespace(instance), name);
    object_set_owner(child, instance);
    return child;
}

char *expand_disk_name(const Instance *instance, const char *suffix)
{
    return g_strconcat(object_name(instance), "-", suffix, NULL);
}

static void add_disk(GPtrArray *children, Vm *vm, const Instance *instance, const ClassDisk *wanted)
{
    g_autofree char *name = expand_disk_name(instance, wanted->suffix);
    Volume *disk = as_volume(new_child(KIND_DISK, name, instance));
    gboolean is_root = children->len == 0;
    if (strlen(name) <= MAX_LABEL_VALUE)
        map_set(&disk->metadata.labels, "virtualDiskName", name);
    text_set(&disk->spec.persistent_volume_claim.size, wanted->entry->size);
    text_set(&disk->spec.persistent_volume_claim.storage_class_name, wanted->entry->storage_class);
    if (is_root) {
        disk->spec.data_source.type = SOURCE_TYPE_OBJECT_REF;
        typed_set(&disk->spec.data_source.object_ref, &wanted->entry->image);
    }
    list_append(&vm->spec.block_device_refs,
                &(BlockDeviceRef){ .kind = disk->kind, .name = name, .boot_order = is_root });
    g_ptr_array_add(children, disk);
}

char *expand_secret_name(const Instance *instance)
{
    return g_strconcat("cloud-init-", object_name(instance), NULL);
}

/* Inline user data gets a Secret of its own. */
static void add_userdata(GPtrArray *children, Vm *vm, const Instance *instance)
{
    const CloudInit *cloud_init = &instance->spec.cloud_init;
    const char *text = cloud_init->user_data;
    g_autofree char *encoded = text ? g_base64_encode((const guchar *)text, strlen(text))
                                    : g_strdup(cloud_init->user_data_base64);
    g_autofree char *name =
        encoded ? expand_secret_name(instance) : g_strdup(cloud_init->secret_name);
    if (encoded) {
        Secret *secret = as_secret(new_child(KIND_SECRET, name, instance));
        text_set(&secret->type, CLOUD_INIT_SECRET_TYPE);
        map_set(&secret->data, "userData", encoded);
        g_ptr_array_add(children, secret);
    }
    if (name)
        typed_set(
            &vm->spec.provisioning,
            &(Provisioning){ .type = PROVISIONING_TYPE_USER_DATA_REF,
                             .user_data_ref = { .kind = &kinds[KIND_SECRET], .name = name } });
}

/* A class has selector terms and plain labels in one field; a VM has a field for each. */
static void add_node_selector(VmSpec *spec, const NodeSelector *selector)
{
    NodeSelector *required =
        &spec->affinity.node_affinity.required_during_scheduling_ignored_during_execution;
    typed_set(&required->node_selector_terms, &selector->node_selector_terms);
    typed_from_json(&spec->node_selector, extra_fields(&selector->extra));
}

static void apply_template(Vm *vm, const VmTemplate *template)
{
    VmSpec *spec = &vm->spec;
    typed_set(&vm->metadata.labels, &template->additional_labels);
    typed_set(&vm->metadata.annotations, &template->additional_annotations);
    text_set(&spec->virtual_machine_class_name, template->virtual_machine_class_name);
    typed_set(&spec->cpu, &template->cpu);
    typed_set(&spec->memory, &template->memory);
    spec->bootloader = template->bootloader;
    spec->run_policy = template->run_policy;
    spec->live_migration_policy = template->live_migration_policy;
    typed_set(&spec->tolerations, &template->tolerations);
    typed_set(&spec->gpus, &template->gpus);
    text_set(&spec->priority_class_name, template->priority_class_name);
    add_node_selector(spec, &template->node_selector);
}

GPtrArray *expand_instance(const InstanceClassSpec *class_spec, const Instance *instance)
{
    GPtrArray *children = object_array_new();
    Vm *vm = as_vm(new_child(KIND_VM, object_name(instance), instance));
    g_autoptr(GArray) disks = class_spec_disks(class_spec);
    for (guint i = 0; i < disks->len; i++)
        add_disk(children, vm, instance, &g_array_index(disks, ClassDisk, i));
    add_userdata(children, vm, instance);

    apply_template(vm, &OR_EMPTY(class_spec)->virtual_machine);
    const char *index = object_label_value(instance, INDEX_LABEL);
    map_set(&vm->metadata.labels, GUEST_NAME_LABEL, object_name(instance));
    if (index)
        map_set(&vm->metadata.labels, INDEX_LABEL, index);
    text_set(&vm->spec.virtual_machine_ip_address_name, address_name_in(instance));
    vm->spec.disruptions.restart_approval_mode = APPROVAL_MODE_AUTOMATIC;
    g_ptr_array_add(children, vm);
    return children;
}

Vm *expand_sample_machine(const InstanceClassSpec *class_spec)
{
    g_autoptr(Object) instance = object_new(KIND_INSTANCE, DEFAULT_NAMESPACE, "sample");
    g_autoptr(GPtrArray) children = expand_instance(class_spec, as_instance(instance));
    return g_ptr_array_steal_index(children, children->len - 1);
}

const char *address_name_in(AnyObject any)
{
    if (!any.object)
        return NULL;
    return text_or_null(any.object->kind->id == KIND_VM
                            ? any.vm->spec.virtual_machine_ip_address_name
                            : as_instance(any.object)->spec.virtual_machine_ip_address_name);
}
