#include "model/rules.h"

#include "api/formats.h"
#include "api/quantity.h"
#include "api/unstructured.h"
#include "base/text.h"
#include "model/certificate.h"
#include "model/cpu.h"
#include "model/guest_topology.h"
#include "model/node_match.h"
#include "model/sizing.h"
#include "model/userdata.h"

enum {
    MAX_USER_PRIORITY = 1000000000,
};

/* A member of a discriminated union: a value of `type`, and the field that belongs to it. */
typedef struct {
    const char *type;
    const char *block;
    gboolean optional;
} Variant;

// clang-format off
static const Variant data_sources[] = {
    { "HTTP", "http" }, { "ContainerImage", "containerImage" }, { "ObjectRef", "objectRef" },
    { "Upload", "upload", TRUE }, { 0 },
};

static const struct {
    const char *path;
    const Variant *variants;
} unions[KIND_COUNT] = {
    [KIND_DISK] = { "spec.dataSource", data_sources },
    [KIND_IMAGE] = { "spec.dataSource", data_sources },
    [KIND_CLUSTER_IMAGE] = { "spec.dataSource", data_sources },
    [KIND_VM] = { "spec.provisioning", (const Variant[]){
        { "UserData", "userData" }, { "UserDataRef", "userDataRef" },
        { "SysprepRef", "sysprepRef" }, { 0 } } },
    [KIND_VM_CLASS] = { "spec.cpu", (const Variant[]){
        { "Host", NULL, TRUE }, { "HostPassthrough", NULL, TRUE }, { "Model", "model" },
        { "Features", "features" }, { "Discovery", "discovery", TRUE }, { 0 } } },
    [KIND_VM_OPERATION] = { "spec", (const Variant[]){
        { "Start", NULL, TRUE }, { "Stop", NULL, TRUE }, { "Restart", NULL, TRUE },
        { "Migrate", "migrate", TRUE }, { "Evict", "migrate", TRUE }, { "Restore", "restore" },
        { "Clone", "clone" }, { 0 } } },
    [KIND_VM_ADDRESS] = { "spec", (const Variant[]){
        { "Auto", NULL, TRUE }, { "Static", "staticIP" }, { 0 } } },
};
// clang-format on

static void check_variant(const json_t *object, const char *path, const Variant *variants,
                          Problems *problems)
{
    json_t *parent = json_at(object, path);
    const char *type = json_text_at(parent, "type");
    const Variant *chosen = variants;
    while (chosen->type && g_strcmp0(chosen->type, type) != 0)
        chosen++;

    for (const Variant *variant = variants; chosen->type && variant->type; variant++) {
        if (!variant->block)
            continue;
        g_autofree char *field = g_strconcat(path, ".", variant->block, NULL);
        json_t *block = json_at(parent, variant->block);
        gboolean wanted = g_strcmp0(variant->block, chosen->block) == 0;
        if (variant == chosen && !block && !variant->optional)
            problems_add(problems, SEVERITY_ERROR, field, "is required with the type %s", type);
        if (!wanted &&
            (json_object_size(block) || json_string_length(block) || json_array_size(block)))
            problems_add(problems, SEVERITY_ERROR, field,
                         "cannot be used with the type %s; remove it, or use the type %s", type,
                         variant->type);
    }
}

/* The name becomes the guest's host name and a label's value. */
static void check_host_name(const char *name, Problems *problems)
{
    g_autofree char *name_error = name ? format_check("name", name) : NULL;
    g_autofree char *cause = name && !name_error ? format_check("host-name", name) : NULL;
    if (cause)
        problems_add(problems, SEVERITY_ERROR, "metadata.name", "%s", cause);
}

static void check_cores(gint64 cores, const char *field, Problems *problems)
{
    if (cores < 1 || cores > CPU_MAX_CORES)
        return;
    CpuTopology topology = cpu_topology((unsigned)cores);
    if (cores > CPU_MAX_CORES_IN_DVP)
        problems_add(problems, SEVERITY_WARNING, field,
                     "works here if QEMU supports it, but DVP refuses more than %d cores",
                     CPU_MAX_CORES_IN_DVP);
    else if (cores % topology.sockets)
        problems_add(problems, SEVERITY_WARNING, field,
                     "works here, but DVP wants a multiple of its %d sockets, such as %d",
                     (int)topology.sockets, (int)(topology.sockets * topology.cores_per_socket));
}

static void check_memory(const char *size, Bootloader bootloader, const char *field,
                         Problems *problems)
{
    gint64 bytes = quantity_bytes(size);
    gboolean secure = bootloader == BOOTLOADER_EFI_WITH_SECURE_BOOT;
    if (bytes >= MIB && bytes < (secure ? 512 : 128) * MIB)
        problems_add(problems, SEVERITY_WARNING, field, "%s",
                     secure ? "a guest may not boot under Secure Boot with less than 512Mi"
                            : "few guests boot with less than 128Mi");
}

static void check_instance_class(const InstanceClass *class, Problems *problems)
{
    const VmTemplate *vm = &class->spec.virtual_machine;
    check_cores(vm->cpu.cores, "spec.virtualMachine.cpu.cores", problems);
    node_check_tolerations(&vm->tolerations, "spec.virtualMachine.tolerations", problems);
    check_memory(vm->memory.size, vm->bootloader, "spec.virtualMachine.memory.size", problems);
    node_check_terms(&vm->node_selector.node_selector_terms,
                     "spec.virtualMachine.nodeSelector.nodeSelectorTerms", problems);

    const DiskTemplateList *additional = &class->spec.additional_disks;
    guint disks = 1 + typed_is_set(&class->spec.etcd_disk) + additional->len;
    if (disks > MAX_BLOCK_DEVICES)
        problems_add(problems, SEVERITY_UNSUPPORTED, "spec.additionalDisks",
                     "brings the total to %u disks, but a VM can have at most %d; remove some",
                     disks, MAX_BLOCK_DEVICES);

    /* The schema has reported what is in `extra`, which may be the missing field misspelt. */
    for (guint i = 0; i < additional->len; i++) {
        g_autofree char *field = g_strdup_printf("spec.additionalDisks[%u].size", i);
        if (!additional->items[i].size && !extra_fields(&additional->items[i].extra))
            problems_add(problems, SEVERITY_UNSUPPORTED, field,
                         "a blank disk cannot be created without a size; give one, such as 10Gi");
    }
    for (guint i = 0; i < vm->gpus.len; i++) {
        g_autofree char *field = g_strdup_printf("spec.virtualMachine.gpus[%u].gpuClassName", i);
        if (!vm->gpus.items[i].gpu_class_name && !extra_fields(&vm->gpus.items[i].extra))
            problems_add(problems, SEVERITY_UNSUPPORTED, field,
                         "a GPU cannot be chosen without a class; name a GPUClass");
    }
}

static void check_instance(const Instance *instance, Problems *problems)
{
    check_host_name(object_name(instance), problems);
    rules_check_member(instance, problems);
    userdata_check_choice(&instance->spec.cloud_init, "spec.cloudInit", problems);
}

static void check_block_devices(const BlockDeviceRefList *devices, Problems *problems)
{
    for (guint i = 0; i < MIN(devices->len, MAX_BLOCK_DEVICES); i++) {
        const BlockDeviceRef *device = &devices->items[i];
        g_autofree char *field = g_strdup_printf("spec.blockDeviceRefs[%u]", i);
        for (guint j = 0; j < i; j++) {
            const BlockDeviceRef *earlier = &devices->items[j];
            if (device->kind == earlier->kind && text_equal(device->name, earlier->name))
                problems_add(problems, SEVERITY_ERROR, field, "repeats entry %u; remove it", j);
            else if (device->boot_order && device->boot_order == earlier->boot_order)
                problems_add(problems, SEVERITY_ERROR, field,
                             "has the bootOrder of entry %u; give each entry a different one", j);
        }
    }
}

static void check_vm(const Vm *vm, Problems *problems)
{
    check_host_name(object_name(vm), problems);
    check_cores(vm->spec.cpu.cores, "spec.cpu.cores", problems);
    node_check_tolerations(&vm->spec.tolerations, "spec.tolerations", problems);
    check_memory(vm->spec.memory.size, vm->spec.bootloader, "spec.memory.size", problems);
    node_check_terms(vm_node_terms(vm),
                     "spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution."
                     "nodeSelectorTerms",
                     problems);
    check_block_devices(&vm->spec.block_device_refs, problems);
    userdata_check_text(vm->spec.provisioning.user_data, "spec.provisioning.userData", problems);
}

/* Only a cluster-scoped image may name a Secret in an arbitrary namespace. */
static void check_secret_namespace(const Volume *volume, const ObjectRef *secret, const char *field,
                                   Problems *problems)
{
    if (object_namespace(volume) && !text_is_empty(secret->namespace) &&
        !g_str_equal(secret->namespace, object_namespace(volume)))
        problems_add(problems, SEVERITY_ERROR, field,
                     "must be the object's own namespace; copy the Secret there");
}

static void check_data_source(const Volume *volume, Problems *problems)
{
    const DataSource *source = &volume->spec.data_source;
    check_secret_namespace(volume, &source->http.secret_ref,
                           "spec.dataSource.http.secretRef.namespace", problems);
    check_secret_namespace(volume, &source->container_image.image_pull_secret,
                           "spec.dataSource.containerImage.imagePullSecret.namespace", problems);

    const Kind *kind = source->object_ref.kind;
    if (kind && kind->namespaced && !volume->kind->namespaced &&
        text_is_empty(source->object_ref.namespace))
        problems_add(problems, SEVERITY_ERROR, "spec.dataSource.objectRef.namespace",
                     "is required with the kind %s", kind->name);
}

static void check_disk(const Volume *disk, Problems *problems)
{
    const VolumeClaim *claim = &disk->spec.persistent_volume_claim;
    check_data_source(disk, problems);
    if (!typed_is_set(&disk->spec.data_source) && !claim->size && !extra_fields(&claim->extra) &&
        !extra_fields(&disk->spec.extra))
        problems_add(problems, SEVERITY_ERROR, "spec.persistentVolumeClaim.size",
                     "is required for a blank disk; give a size, or a dataSource");
}

static void check_vm_class(const VmClass *class, Problems *problems)
{
    node_check_requirements(&class->spec.node_selector.match_expressions,
                            "spec.nodeSelector.matchExpressions", problems);
    node_check_requirements(&class->spec.cpu.discovery.node_selector.match_expressions,
                            "spec.cpu.discovery.nodeSelector.matchExpressions", problems);
    node_check_tolerations(&class->spec.tolerations, "spec.tolerations", problems);
    sizing_check_policies(class, problems);
}

static void check_priority_class(const PriorityClass *class, Problems *problems)
{
    const char *name = object_name(class) ? object_name(class) : class->metadata.generate_name;
    if (!(name && g_str_has_prefix(name, "system-")) && class->value > MAX_USER_PRIORITY)
        problems_add(problems, SEVERITY_ERROR, "value",
                     "is too large; the maximum is %d, below the built-in system classes",
                     MAX_USER_PRIORITY);
}

static void check_secret(const Secret *secret, Problems *problems)
{
    size_t bytes = 0;
    list_foreach (entry, &secret->data) {
        g_autoptr(GBytes) decoded = userdata_from_base64(entry->value);
        bytes += g_bytes_get_size(decoded);
    }
    if (bytes > MAX_SECRET_BYTES)
        problems_add(problems, SEVERITY_ERROR, "data", "is larger than 1 MiB, a Secret's limit");
    g_autoptr(GBytes) userdata = userdata_from_secret(secret);
    userdata_check(userdata, "data.userData", problems);
}

static void check_storage_class(const StorageClass *class, Problems *problems)
{
    if (class->provisioner && !g_str_equal(class->provisioner, LOCAL_PROVISIONER))
        problems_add(problems, SEVERITY_UNSUPPORTED, "provisioner",
                     "dvpnode has only the provisioner " LOCAL_PROVISIONER);

    gint64 bytes_per_s = quantity_bytes(class->parameters.throughput);
    if (bytes_per_s > 0 && (bytes_per_s < 64 * KIB || bytes_per_s > 1024 * GIB))
        problems_add(problems, SEVERITY_ERROR, "parameters.throughput",
                     "is in bytes per second, and must be from 64Ki to 1Ti; write it as 200Mi");
}

static void check_operation(const Operation *operation, Problems *problems)
{
    if (operation->spec.type == OPERATION_TYPE_START && operation->spec.force)
        problems_add(problems, SEVERITY_ERROR, "spec.force",
                     "cannot be used with Start; remove it");
}

static void check_peer(const Peer *peer, Problems *problems)
{
    g_auto(Certificate) certificate = { 0 };
    g_autoptr(GError) error = NULL;
    if (peer->spec.certificate && !certificate_read(peer->spec.certificate, &certificate, &error))
        problems_add(problems, SEVERITY_ERROR, "spec.certificate", "%s; use dvpnode peer add",
                     error->message);
}

static void (*const rules[KIND_COUNT])(AnyObject object, Problems *problems) = {
    [KIND_INSTANCE_CLASS] = check_instance_class,
    [KIND_INSTANCE] = check_instance,
    [KIND_VM] = check_vm,
    [KIND_DISK] = check_disk,
    [KIND_IMAGE] = check_data_source,
    [KIND_CLUSTER_IMAGE] = check_data_source,
    [KIND_VM_CLASS] = check_vm_class,
    [KIND_SECRET] = check_secret,
    [KIND_STORAGE_CLASS] = check_storage_class,
    [KIND_VM_OPERATION] = check_operation,
    [KIND_PRIORITY_CLASS] = check_priority_class,
    [KIND_PEER] = check_peer,
    [KIND_INSTANCE_GROUP] = rules_check_group,
};

static void encode_string_data(json_t *secret)
{
    const char *key;
    json_t *value;
    json_object_foreach (json_at(secret, "stringData"), key, value) {
        g_autofree char *encoded =
            g_base64_encode((const guchar *)json_string_value(value), json_string_length(value));
        if (!json_at(secret, "data"))
            json_put(secret, "data", json_object());
        json_object_set_new(json_at(secret, "data"), key, json_string(encoded));
    }
    json_object_del(secret, "stringData");
}

static void convert_to_stored_form(KindId kind, json_t *json)
{
    const char *text = kind == KIND_GPU_QUARANTINE ? json_text_at(json, "spec.address") : NULL;
    PciAddress address;
    g_autofree char *normalized =
        text && pci_address_parse(text, &address) ? pci_address_format(address) : NULL;
    if (normalized)
        json_put_text(json, "spec.address", normalized);
    if (kind == KIND_SECRET)
        encode_string_data(json);
    if (kind == KIND_VM_ADDRESS && json_text_is(json, "spec.type", "Static") &&
        json_text_is(json, "spec.staticIP", ""))
        json_put(json, "spec.staticIP", NULL);
}

Object *rules_apply(json_t *json, Problems *problems)
{
    KindId kind = unstructured_kind(json)->id;
    convert_to_stored_form(kind, json);
    if (unions[kind].path)
        check_variant(json, unions[kind].path, unions[kind].variants, problems);
    Object *object = object_from_json(json);
    if (rules[kind])
        rules[kind](object, problems);
    return object;
}
