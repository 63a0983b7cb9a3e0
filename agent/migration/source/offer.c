#include "agent/migration/source/offer.h"

#include "agent/controllers/instance/update.h"
#include "agent/controllers/network/address.h"
#include "agent/controllers/storage/attachment.h"
#include "agent/controllers/storage/storage_class.h"
#include "agent/controllers/storage/volume.h"
#include "agent/controllers/vm/operation.h"
#include "agent/host/shutdown.h"
#include "agent/migration/protocol/blockers.h"
#include "agent/migration/protocol/peering.h"
#include "agent/migration/protocol/peers.h"
#include "agent/runtime/lock.h"
#include "base/text.h"
#include "model/sizing.h"
#include "vm/plan.h"

typedef struct {
    const Agent *agent;
    Offer *offer;
    json_t *vm, *instance;
    json_t *objects, *dependencies; /* By key. */
} OfferBuilder;

gboolean offer_is_live(const Offer *offer)
{
    return json_is_true(json_at(offer->message, "live"));
}

const char *offer_cache_origin(const json_t *volume)
{
    json_t *cache = json_at(volume, volume_is_image(volume) ? "status.cache" : "status.base");
    return json_text_at(cache, json_at(cache, "origin") ? "origin" : "id");
}

char *offer_probe_path(const char *disk_path, const char *probe)
{
    return g_strdup_printf("%s.%s.probe", disk_path, probe);
}

json_t *offer_machine_files(const Config *config, const char *uid)
{
    g_autofree char *dir = config_machine_dir(config, uid);
    char *paths[] = { plan_seed_path(dir), plan_serial_log_path(dir),
                      plan_nvram_path(dir, BOOTLOADER_EFI),
                      plan_nvram_path(dir, BOOTLOADER_EFI_SECURE) };
    json_t *files = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
        json_object_set_new(files, strrchr(paths[i], '/') + 1, json_string(paths[i]));
        g_free(paths[i]);
    }
    return files;
}

static void add_object(json_t *by_key, json_t *object)
{
    g_autofree char *key = object ? object_key(object) : NULL;
    if (object)
        json_object_set(by_key, key, object);
}

static json_t *find_object(const OfferBuilder *builder, KindId kind, const char *name)
{
    return text_is_empty(name)
               ? NULL
               : store_find(builder->agent->store, kind, object_namespace(builder->vm), name);
}

static void add_path(Offer *offer, const char *prefix, const char *id, const char *path)
{
    g_autofree char *name = g_strconcat(prefix, id, NULL);
    json_object_set_new(offer->paths, name, json_string(path));
}

static void add_device(OfferBuilder *builder, KindId kind, const char *name)
{
    Offer *offer = builder->offer;
    json_t *device = find_object(builder, kind, name), *status = json_at(device, "status");
    g_autofree char *key = object_key_for(kind, object_namespace(builder->vm), name);
    g_autofree char *label = kind_label(&kinds[kind], name);
    json_t *group = kind == KIND_DISK ? builder->objects : builder->dependencies;
    if (json_object_get(group, key))
        return;
    if (!json_text_is(status, "phase", "Ready")) {
        gboolean is_transient = json_text_is(status, "phase", "Migrating") ||
                                (json_text_is(status, "phase", "Resizing") &&
                                 json_text_is(status, "summary.state", "Resizing"));
        blockers_add(offer->blockers, is_transient ? BLOCKER_BUSY : "NotReady", "%s: %s", label,
                     device ? json_text_at(status, "summary.message") : "it does not exist");
        if (!is_transient)
            return;
    }

    add_object(group, device);
    g_auto(Disk) file = volume_file(offer->config, device, status);
    json_t *class =
        find_object(builder, KIND_STORAGE_CLASS, json_text_at(status, "storageClassName"));
    if (offer_cache_origin(device))
        add_path(offer, CACHE_FILE_PREFIX, offer_cache_origin(device),
                 kind == KIND_DISK ? file.base_path : file.path);
    if (kind == KIND_DISK && storage_class_is_shared(class)) {
        json_array_append(json_at(offer->message, "shared"), json_at(device, "metadata.uid"));
        json_array_append_new(offer->shared_paths, json_string(file.path));
    } else if (kind == KIND_DISK) {
        add_path(offer, DISK_FILE_PREFIX, object_uid(device), file.path);
    }
}

static void add_devices(OfferBuilder *builder, const json_t *references)
{
    size_t i;
    json_t *reference;
    json_array_foreach (references, i, reference)
        add_device(builder, object_kind(reference)->id, json_text_at(reference, "name"));
}

static void add_secret(OfferBuilder *builder, const char *name)
{
    json_t *secret = find_object(builder, KIND_SECRET, name);
    gboolean is_owned =
        secret && (object_is_owned_by(secret, builder->vm) ||
                   (builder->instance && object_is_owned_by(secret, builder->instance)));
    add_object(is_owned ? builder->objects : builder->dependencies, secret);
}

static void collect_objects(OfferBuilder *builder)
{
    json_t *vm = builder->vm, *instance = builder->instance, *name;
    add_devices(builder, json_at(vm, "spec.blockDeviceRefs"));
    add_devices(builder, json_at(vm, "status.blockDeviceRefs"));
    size_t i;
    json_array_foreach (json_at(instance, "status.disks"), i, name)
        add_device(builder, KIND_DISK, json_string_value(name));
    g_autoptr(GPtrArray) attachments = attachment_list(builder->agent, vm);
    for (i = 0; i < attachments->len; i++) {
        json_t *device = json_at(attachments->pdata[i], "spec.blockDeviceRef");
        add_device(builder, object_kind(device)->id, json_text_at(device, "name"));
    }

    add_secret(builder, json_text_at(vm, "spec.provisioning.userDataRef.name"));
    add_object(builder->objects, vm);
    for (i = 0; i < attachments->len; i++)
        add_object(builder->objects, attachments->pdata[i]);
    add_object(builder->objects, instance);
    add_object(builder->dependencies, find_object(builder, KIND_VM_CLASS, sizing_class_name(vm)));
    add_object(builder->dependencies, find_object(builder, KIND_PRIORITY_CLASS,
                                                  json_text_at(vm, "spec.priorityClassName")));
    add_object(builder->dependencies,
               find_object(builder, KIND_INSTANCE_CLASS, instance_class_name(instance)));
}

/* A holder that does not move would lose the object, or keep using it on this host. */
static void check_holders(const OfferBuilder *builder, const char *key, const char *label)
{
    g_autoptr(GPtrArray) holders = relations_sources(builder->agent->relations, key, LINK_HOLDS);
    for (guint i = 0; i < holders->len; i++) {
        json_t *holder = store_get(builder->agent->store, holders->pdata[i]);
        g_autofree char *other = object_label(holder);
        if (!json_object_get(builder->objects, holders->pdata[i]))
            blockers_add(builder->offer->blockers,
                         json_at(holder, "status.reading") ? BLOCKER_BUSY : "InUse",
                         "%s is in use by %s", label, other);
    }
}

static void check_object(const OfferBuilder *builder, const char *key, const json_t *object)
{
    json_t *blockers = builder->offer->blockers;
    g_autofree char *label = object_label(object);
    check_holders(builder, key, label);
    if (object_is_deleting(object))
        blockers_add(blockers, "NotReady", "%s is being deleted", label);
    else if (object_is_paused(object))
        blockers_add(blockers, "NotReady", "%s has the annotation " PAUSED_ANNOTATION, label);
    else if (lock_find_holder(builder->agent, key))
        blockers_add(blockers, BLOCKER_BUSY, "it is being migrated already");
    else if (work_queue_is_busy(builder->agent->queue, key) ||
             json_at(object, "status.discarding") || json_at(object, "status.returningGPUs") ||
             (json_at(object, "status") && !object_is_observed(object)))
        blockers_add(blockers, BLOCKER_BUSY, "the agent is working on %s", label);
    builder->offer->awaits_job |= work_queue_is_busy(builder->agent->queue, key);
}

void offer_list_permanent_blockers(const json_t *vm, const json_t *status, json_t *blockers)
{
    if (json_at(status, "run") && json_at(status, "gpus")) {
        g_autoptr(json_t) names = json_array();
        size_t i;
        json_t *gpu;
        json_array_foreach (json_at(status, "gpus"), i, gpu)
            json_array_append_new(names, json_sprintf("%s at %s", json_text_at(gpu, "gpuClassName"),
                                                      json_text_at(gpu, "address")));
        g_autofree char *list = json_join_texts(names, ", ");
        blockers_add(blockers, "GPUsAttached",
                     "it runs with GPUs (%s), whose state cannot be sent; stop it first", list);
    }
    const char *address = json_text_at(status, "reservedAddress");
    if (address || address_name_in(vm))
        blockers_add(blockers, "HostOnlyNetwork",
                     "it would lose its address %s, which is on this host's own NAT network; only "
                     "VMs on a [network] bridge can move",
                     address ? address : address_name_in(vm));
}

static void check_machine(const OfferBuilder *builder)
{
    const json_t *vm = builder->vm;
    json_t *blockers = builder->offer->blockers;
    const char *phase = json_text_at(vm, "status.phase");
    offer_list_permanent_blockers(vm, json_at(vm, "status"), blockers);
    if (g_strcmp0(phase, "Pause") == 0)
        blockers_add(blockers, "NotReady", "%s", json_text_at(vm, "status.summary.message"));
    else if (operation_find_newest(builder->agent, vm) ||
             text_matches(phase, "^(Starting|Stopping)$"))
        blockers_add(blockers, BLOCKER_BUSY, "it is starting or stopping");
    if (shutdown_is_in_progress(builder->agent))
        blockers_add(blockers, "NotReady", "this host is shutting down");
}

static void check_request(const Agent *agent, const json_t *operation, const json_t *vm,
                          Offer *offer)
{
    const char *policy = json_text_at(vm, "spec.liveMigrationPolicy"), *why = NULL;
    json_t *selector = json_at(offer->message, "selector");
    const char *peer_name = json_string_value(json_object_get(selector, HOST_NAME_LABEL));
    offer->mode = migration_mode_choose(policy, json_at(operation, "spec.force"),
                                        json_text_is(operation, "spec.type", "Evict"), &why);
    if (offer->mode == MIGRATION_MODE_REFUSED)
        blockers_add(offer->blockers, "PolicyForbids", "its liveMigrationPolicy is %s, which %s",
                     policy, why);
    if (!offer->identity)
        blockers_add(offer->blockers, "MigrationOff", "%s", agent->peering->off_reason);
    else if (!json_array_size(offer->peers))
        blockers_add(offer->blockers, "NoPeer",
                     "this host has no peer%s%s; see dvpnode peer list, and dvpnode peer add",
                     peer_name ? " named " : "", peer_name ? peer_name : "");
}

static json_t *list_values(json_t *by_key)
{
    json_t *list = json_array(), *value;
    const char *key;
    json_object_foreach (by_key, key, value)
        json_array_append(list, value);
    return list;
}

Offer *offer_new(const Agent *agent, const json_t *operation, json_t *vm)
{
    json_t *selector = json_at(operation, "spec.migrate.nodeSelector");
    Offer *offer = g_new(Offer, 1);
    *offer = (Offer){
        .config = agent->config,
        .identity = agent->peering->identity,
        .message = json_pack("{s:b, s:s*, s:O*, s:[]}", "live", json_at(vm, "status.run") != NULL,
                             "bridge", agent->config->bridge, "selector", selector, "shared"),
        .paths = offer_machine_files(agent->config, object_uid(vm)),
        .shared_paths = json_array(),
        .peers = peers_select(agent, selector),
        .blockers = json_array(),
        .uuid = g_strdup(object_uid(vm)),
    };
    g_autoptr(json_t) objects = json_object(), dependencies = json_object();
    json_t *instance =
        store_find(agent->store, KIND_INSTANCE, object_namespace(vm), object_name(vm));
    if (instance && !object_is_owned_by(vm, instance))
        instance = NULL;
    OfferBuilder builder = { agent, offer, vm, instance, objects, dependencies };

    check_request(agent, operation, vm, offer);
    check_machine(&builder);
    collect_objects(&builder);
    const char *key;
    json_t *object;
    json_object_foreach (objects, key, object)
        check_object(&builder, key, object);
    json_put(offer->message, "parts", list_values(objects));
    json_put(offer->message, "companions", list_values(dependencies));
    return offer;
}

void offer_free(Offer *offer)
{
    json_decref(offer->message);
    json_decref(offer->paths);
    json_decref(offer->shared_paths);
    json_decref(offer->peers);
    json_decref(offer->blockers);
    g_free(offer->uuid);
    g_free(offer);
}
