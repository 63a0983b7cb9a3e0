#include "model/rules.h"

#include "api/formats.h"
#include "api/object.h"
#include "api/quantity.h"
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

static void check_variant(json_t *object, const char *path, const Variant *variants,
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
static void check_host_name(json_t *object, Problems *problems)
{
    const char *name = object_name(object);
    g_autofree char *name_error = name ? format_check("name", name) : NULL;
    g_autofree char *cause = name && !name_error ? format_check("host-name", name) : NULL;
    if (cause)
        problems_add(problems, SEVERITY_ERROR, "metadata.name", "%s", cause);
}

static void check_cores(json_t *object, const char *field, Problems *problems)
{
    gint64 cores = json_integer_at(object, field);
    if (cores < 1 || cores > CPU_MAX_CORES)
        return;
    CpuTopology topology = cpu_topology((unsigned)cores);
    if (cores > CPU_MAX_CORES_IN_DVP)
        problems_add(problems, SEVERITY_WARNING, field,
                     "works here if QEMU supports it, but DVP refuses more than %d cores",
                     CPU_MAX_CORES_IN_DVP);
    else if (cores % topology.sockets)
        problems_add(problems, SEVERITY_WARNING, field,
                     "works here, but DVP wants a multiple of its %u sockets, such as %u",
                     topology.sockets, topology.sockets * topology.cores_per_socket);
}

static void check_machine(json_t *object, const char *path, Problems *problems)
{
    g_autofree char *cores = g_strconcat(path, ".cpu.cores", NULL);
    g_autofree char *memory = g_strconcat(path, ".memory.size", NULL);
    g_autofree char *tolerations = g_strconcat(path, ".tolerations", NULL);
    check_cores(object, cores, problems);
    node_check_tolerations(object, tolerations, problems);

    gint64 bytes = quantity_bytes(json_text_at(object, memory));
    gboolean secure = json_text_is(json_at(object, path), "bootloader", "EFIWithSecureBoot");
    if (bytes >= MIB && bytes < (secure ? 512 : 128) * MIB)
        problems_add(problems, SEVERITY_WARNING, memory, "%s",
                     secure ? "a guest may not boot under Secure Boot with less than 512Mi"
                            : "few guests boot with less than 128Mi");
}

static void check_instance_class(json_t *class, Problems *problems)
{
    check_machine(class, "spec.virtualMachine", problems);
    node_check_terms(class, "spec.virtualMachine.nodeSelector.nodeSelectorTerms", problems);

    json_t *additional = json_at(class, "spec.additionalDisks");
    size_t disks = 1 + (json_at(class, "spec.etcdDisk") != NULL) + json_array_size(additional);
    if (disks > MAX_BLOCK_DEVICES)
        problems_add(problems, SEVERITY_UNSUPPORTED, "spec.additionalDisks",
                     "brings the total to %zu disks, but a VM can have at most %d; remove some",
                     disks, MAX_BLOCK_DEVICES);

    size_t i;
    json_t *disk;
    json_array_foreach (additional, i, disk) {
        g_autofree char *field = g_strdup_printf("spec.additionalDisks[%zu].size", i);
        if (json_is_object(disk) && !json_at(disk, "size"))
            problems_add(problems, SEVERITY_UNSUPPORTED, field,
                         "a blank disk cannot be created without a size; give one, such as 10Gi");
    }
    json_t *gpu;
    json_array_foreach (json_at(class, "spec.virtualMachine.gpus"), i, gpu) {
        g_autofree char *field = g_strdup_printf("spec.virtualMachine.gpus[%zu].gpuClassName", i);
        if (json_is_object(gpu) && !json_at(gpu, "gpuClassName"))
            problems_add(problems, SEVERITY_UNSUPPORTED, field,
                         "a GPU cannot be chosen without a class; name a GPUClass");
    }
}

static void check_instance(json_t *instance, Problems *problems)
{
    check_host_name(instance, problems);
    rules_check_member(instance, problems);
    userdata_check_choice(instance, "spec.cloudInit", problems);
}

static void check_block_devices(json_t *devices, Problems *problems)
{
    for (size_t i = 0; i < MIN(json_array_size(devices), MAX_BLOCK_DEVICES); i++) {
        json_t *device = json_array_get(devices, i);
        g_autofree char *field = g_strdup_printf("spec.blockDeviceRefs[%zu]", i);
        for (size_t j = 0; j < i; j++) {
            json_t *earlier = json_array_get(devices, j);
            if (json_same_at(device, earlier, "kind") && json_same_at(device, earlier, "name"))
                problems_add(problems, SEVERITY_ERROR, field, "repeats entry %zu; remove it", j);
            else if (json_at(device, "bootOrder") && json_same_at(device, earlier, "bootOrder"))
                problems_add(problems, SEVERITY_ERROR, field,
                             "has the bootOrder of entry %zu; give each entry a different one", j);
        }
    }
}

static void check_vm(json_t *vm, Problems *problems)
{
    static const Variant provisioning[] = {
        { "UserData", "userData", FALSE },
        { "UserDataRef", "userDataRef", FALSE },
        { "SysprepRef", "sysprepRef", FALSE },
        { 0 },
    };
    check_host_name(vm, problems);
    check_machine(vm, "spec", problems);
    node_check_terms(vm, VM_NODE_TERMS, problems);
    check_block_devices(json_at(vm, "spec.blockDeviceRefs"), problems);
    check_variant(vm, "spec.provisioning", provisioning, problems);
    userdata_check_text(vm, "spec.provisioning.userData", problems);
}

/* Only a cluster-scoped image may name a Secret in an arbitrary namespace. */
static void check_secret_namespace(json_t *object, const char *field, Problems *problems)
{
    const char *given = json_text_at(object, field), *own_namespace = object_namespace(object);
    if (object_kind(object)->namespaced && own_namespace && !text_is_empty(given) &&
        !g_str_equal(given, own_namespace))
        problems_add(problems, SEVERITY_ERROR, field,
                     "must be the object's own namespace; copy the Secret there");
}

static void check_data_source(json_t *object, Problems *problems)
{
    static const Variant sources[] = {
        { "HTTP", "http", FALSE },
        { "ContainerImage", "containerImage", FALSE },
        { "ObjectRef", "objectRef", FALSE },
        { "Upload", "upload", TRUE },
        { 0 },
    };
    check_variant(object, "spec.dataSource", sources, problems);
    check_secret_namespace(object, "spec.dataSource.http.secretRef.namespace", problems);
    check_secret_namespace(object, "spec.dataSource.containerImage.imagePullSecret.namespace",
                           problems);

    json_t *reference = json_at(object, "spec.dataSource.objectRef");
    const Kind *kind = object_kind(reference);
    if (kind && kind->namespaced && !object_kind(object)->namespaced &&
        text_is_empty(json_text_at(reference, "namespace")))
        problems_add(problems, SEVERITY_ERROR, "spec.dataSource.objectRef.namespace",
                     "is required with the kind %s", kind->name);
}

static void check_disk(json_t *disk, Problems *problems)
{
    check_data_source(disk, problems);
    if (!json_at(disk, "spec.dataSource") && !json_at(disk, "spec.persistentVolumeClaim.size"))
        problems_add(problems, SEVERITY_ERROR, "spec.persistentVolumeClaim.size",
                     "is required for a blank disk; give a size, or a dataSource");
}

static void check_vm_class(json_t *class, Problems *problems)
{
    static const Variant types[] = {
        { "Host", NULL, TRUE },
        { "HostPassthrough", NULL, TRUE },
        { "Model", "model", FALSE },
        { "Features", "features", FALSE },
        { "Discovery", "discovery", TRUE },
        { 0 },
    };
    check_variant(class, "spec.cpu", types, problems);
    node_check_requirements(class, "spec.nodeSelector.matchExpressions", problems);
    node_check_requirements(class, "spec.cpu.discovery.nodeSelector.matchExpressions", problems);
    node_check_tolerations(class, "spec.tolerations", problems);
    sizing_check_policies(class, problems);
}

static void check_priority_class(json_t *class, Problems *problems)
{
    gboolean is_system = g_str_has_prefix(object_display_name(class), "system-");
    if (!is_system && json_integer_at(class, "value") > MAX_USER_PRIORITY)
        problems_add(problems, SEVERITY_ERROR, "value",
                     "is too large; the maximum is %d, below the built-in system classes",
                     MAX_USER_PRIORITY);
}

static void check_secret(json_t *secret, Problems *problems)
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

    size_t bytes = 0;
    json_object_foreach (json_at(secret, "data"), key, value) {
        g_autoptr(GBytes) decoded =
            json_is_string(value) ? userdata_from_base64(json_string_value(value)) : NULL;
        bytes += decoded ? g_bytes_get_size(decoded) : 0;
    }
    if (bytes > MAX_SECRET_BYTES)
        problems_add(problems, SEVERITY_ERROR, "data", "is larger than 1 MiB, a Secret's limit");
    g_autoptr(GBytes) userdata = userdata_from_secret(secret);
    userdata_check(userdata, "data.userData", problems);
}

static void check_storage_class(json_t *class, Problems *problems)
{
    if (json_text_at(class, "provisioner") &&
        !json_text_is(class, "provisioner", LOCAL_PROVISIONER))
        problems_add(problems, SEVERITY_UNSUPPORTED, "provisioner",
                     "dvpnode has only the provisioner " LOCAL_PROVISIONER);

    gint64 bytes_per_s = quantity_bytes(json_text_at(class, "parameters.throughput"));
    if (bytes_per_s > 0 && (bytes_per_s < 64 * KIB || bytes_per_s > 1024 * GIB))
        problems_add(problems, SEVERITY_ERROR, "parameters.throughput",
                     "is in bytes per second, and must be from 64Ki to 1Ti; write it as 200Mi");
}

static void check_operation(json_t *operation, Problems *problems)
{
    static const Variant types[] = {
        { "Start", NULL, TRUE },      { "Stop", NULL, TRUE },
        { "Restart", NULL, TRUE },    { "Migrate", "migrate", TRUE },
        { "Evict", "migrate", TRUE }, { "Restore", "restore", FALSE },
        { "Clone", "clone", FALSE },  { 0 },
    };
    check_variant(operation, "spec", types, problems);
    if (json_text_is(operation, "spec.type", "Start") &&
        json_is_true(json_at(operation, "spec.force")))
        problems_add(problems, SEVERITY_ERROR, "spec.force",
                     "cannot be used with Start; remove it");
}

static void check_address(json_t *address, Problems *problems)
{
    static const Variant types[] = { { "Auto", NULL, TRUE },
                                     { "Static", "staticIP", FALSE },
                                     { 0 } };
    if (json_text_is(address, "spec.type", "Static") && json_text_is(address, "spec.staticIP", ""))
        json_put(address, "spec.staticIP", NULL);
    check_variant(address, "spec", types, problems);
}

static void normalize_pci_address(json_t *quarantine, Problems *problems G_GNUC_UNUSED)
{
    const char *text = json_text_at(quarantine, "spec.address");
    PciAddress address;
    g_autofree char *normalized =
        text && pci_address_parse(text, &address) ? pci_address_format(address) : NULL;
    if (normalized)
        json_put_text(quarantine, "spec.address", normalized);
}

static void check_peer(json_t *peer, Problems *problems)
{
    const char *pem = json_text_at(peer, "spec.certificate");
    g_auto(Certificate) certificate = { 0 };
    g_autoptr(GError) error = NULL;
    if (pem && !certificate_read(pem, &certificate, &error))
        problems_add(problems, SEVERITY_ERROR, "spec.certificate", "%s; use dvpnode peer add",
                     error->message);
}

static void (*const rules[KIND_COUNT])(json_t *object, Problems *problems) = {
    [KIND_INSTANCE_CLASS] = check_instance_class,
    [KIND_INSTANCE] = check_instance,
    [KIND_VM] = check_vm,
    [KIND_DISK] = check_disk,
    [KIND_IMAGE] = check_data_source,
    [KIND_CLUSTER_IMAGE] = check_data_source,
    [KIND_VM_CLASS] = check_vm_class,
    [KIND_SECRET] = check_secret,
    [KIND_STORAGE_CLASS] = check_storage_class,
    [KIND_GPU_QUARANTINE] = normalize_pci_address,
    [KIND_VM_OPERATION] = check_operation,
    [KIND_VM_ADDRESS] = check_address,
    [KIND_PRIORITY_CLASS] = check_priority_class,
    [KIND_PEER] = check_peer,
    [KIND_INSTANCE_GROUP] = rules_check_group,
};

void rules_apply(const Kind *kind, json_t *object, Problems *problems)
{
    if (rules[kind->id])
        rules[kind->id](object, problems);
}
