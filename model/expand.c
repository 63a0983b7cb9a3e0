#include "model/expand.h"

#include "base/text.h"
#include "model/class_spec.h"
#include "model/membership.h"
#include "model/node_match.h"

#define GUEST_NAME_LABEL "dvp.deckhouse.io/hostname"
#define CLOUD_INIT_SECRET_TYPE "provisioning.virtualization.deckhouse.io/cloud-init"

enum {
    MAX_LABEL_VALUE = 63,
};

static json_t *add_child(json_t *children, KindId kind, const char *name, const json_t *instance)
{
    json_t *child = object_new(kind, object_namespace(instance), name);
    object_set_owner(child, instance);
    json_array_append_new(children, child);
    return child;
}

static void copy_field(json_t *to, const char *to_path, const json_t *from, const char *from_path)
{
    json_put(to, to_path, json_deep_copy(json_at(from, from_path)));
}

char *expand_disk_name(const json_t *instance, const char *suffix)
{
    return g_strconcat(object_name(instance), "-", suffix, NULL);
}

static void add_disk(json_t *children, const json_t *instance, const ClassDisk *wanted)
{
    g_autofree char *name = expand_disk_name(instance, wanted->suffix);
    json_t *disk = add_child(children, KIND_DISK, name, instance);
    if (strlen(name) <= MAX_LABEL_VALUE)
        json_put_text(disk, "metadata.labels.virtualDiskName", name);
    copy_field(disk, "spec.persistentVolumeClaim.size", wanted->entry, "size");
    copy_field(disk, "spec.persistentVolumeClaim.storageClassName", wanted->entry, "storageClass");
}

/* Adds the VirtualDisks, and returns the VM's blockDeviceRefs. */
static json_t *add_disks(json_t *children, const json_t *class_spec, const json_t *instance)
{
    g_autoptr(GArray) wanted = class_spec_disks(class_spec);
    for (guint i = 0; i < wanted->len; i++)
        add_disk(children, instance, &g_array_index(wanted, ClassDisk, i));
    json_t *root = json_array_get(children, 0), *disk;
    json_put_text(root, "spec.dataSource.type", "ObjectRef");
    copy_field(root, "spec.dataSource.objectRef", class_spec, "rootDisk.image");

    size_t i;
    json_t *references = json_array();
    json_array_foreach (children, i, disk)
        json_array_append_new(references, json_pack("{s:s, s:s, s:o*}", "kind", "VirtualDisk",
                                                    "name", object_name(disk), "bootOrder",
                                                    disk == root ? json_integer(1) : NULL));
    return references;
}

char *expand_secret_name(const json_t *instance)
{
    return g_strconcat("cloud-init-", object_name(instance), NULL);
}

/* Adds a Secret for inline user data. Returns the VM's spec.provisioning, or NULL. */
static json_t *add_userdata(json_t *children, const json_t *instance)
{
    const char *text = json_text_at(instance, "spec.cloudInit.userData");
    g_autofree char *encoded =
        text ? g_base64_encode((const guchar *)text, strlen(text))
             : g_strdup(json_text_at(instance, "spec.cloudInit.userDataBase64"));
    g_autofree char *name = encoded ? expand_secret_name(instance)
                                    : g_strdup(json_text_at(instance, "spec.cloudInit.secretName"));
    if (encoded) {
        json_t *secret = add_child(children, KIND_SECRET, name, instance);
        json_put_text(secret, "type", CLOUD_INIT_SECRET_TYPE);
        json_put_text(secret, "data.userData", encoded);
    }
    if (!name)
        return NULL;
    return json_pack("{s:s, s:{s:s, s:s}}", "type", "UserDataRef", "userDataRef", "kind", "Secret",
                     "name", name);
}

/* A class has selector terms and plain labels in one field; a VM has a field for each. */
static void add_node_selector(json_t *vm, const json_t *selector)
{
    g_autoptr(json_t) labels = json_deep_copy(selector);
    json_put(vm, VM_NODE_TERMS, json_incref(json_at(labels, "nodeSelectorTerms")));
    json_put(labels, "nodeSelectorTerms", NULL);
    if (json_object_size(labels))
        json_put(vm, "spec.nodeSelector", g_steal_pointer(&labels));
}

json_t *expand_instance(const json_t *class_spec, const json_t *instance)
{
    static const char *const copied_fields[] = {
        "virtualMachineClassName", "cpu",         "memory", "bootloader",        "runPolicy",
        "liveMigrationPolicy",     "tolerations", "gpus",   "priorityClassName",
    };
    json_t *children = json_array();
    json_t *devices = add_disks(children, class_spec, instance);
    json_t *provisioning = add_userdata(children, instance);

    json_t *vm_spec = json_at(class_spec, "virtualMachine");
    json_t *vm = add_child(children, KIND_VM, object_name(instance), instance);
    json_put(vm, "metadata.labels", json_object());
    json_object_update(json_at(vm, "metadata.labels"), json_at(vm_spec, "additionalLabels"));
    json_object_set_new(json_at(vm, "metadata.labels"), GUEST_NAME_LABEL,
                        json_string(object_name(instance)));
    json_object_set(json_at(vm, "metadata.labels"), INDEX_LABEL,
                    json_object_get(json_at(instance, "metadata.labels"), INDEX_LABEL));
    /* The map is always present, so that removing the class's last annotation does not remove
     * annotations set by others. */
    json_put(vm, "metadata.annotations", json_object());
    json_object_update(json_at(vm, "metadata.annotations"),
                       json_at(vm_spec, "additionalAnnotations"));

    json_put(vm, "spec.blockDeviceRefs", devices);
    json_put(vm, "spec.provisioning", provisioning);
    json_put_text(vm, "spec." ADDRESS_NAME, address_name_in(instance));
    add_node_selector(vm, json_at(vm_spec, "nodeSelector"));
    json_put_text(vm, "spec.disruptions.restartApprovalMode", "Automatic");
    for (size_t i = 0; i < G_N_ELEMENTS(copied_fields); i++)
        copy_field(json_at(vm, "spec"), copied_fields[i], vm_spec, copied_fields[i]);
    return children;
}

json_t *expand_sample_machine(const json_t *class_spec)
{
    g_autoptr(json_t) instance = object_new(KIND_INSTANCE, DEFAULT_NAMESPACE, "sample");
    g_autoptr(json_t) children = expand_instance(class_spec, instance);
    return json_incref(json_array_get(children, json_array_size(children) - 1));
}

const char *address_name_in(const json_t *object)
{
    return text_or_null(json_text_at(object, "spec." ADDRESS_NAME));
}
