#include "agent/migration/source/offer.h"

#include "agent/controllers/storage/attachment.h"
#include "agent/controllers/storage/storage_class.h"
#include "agent/controllers/storage/volume.h"
#include "agent/controllers/vm/devices/devices.h"
#include "agent/controllers/vm/operation.h"
#include "agent/host/shutdown.h"
#include "agent/migration/protocol/peering.h"
#include "agent/migration/protocol/peers.h"
#include "agent/runtime/lock.h"
#include "api/references.h"
#include "base/text.h"
#include "model/migration_blockers.h"
#include "vm/plan.h"

typedef struct {
    const Runtime *runtime;
    const HostState *host;
    Offer *offer;
    const Vm *vm;
    const Instance *instance; /* NULL unless an instance owns the VM. */
    GPtrArray *dependencies;
} OfferBuilder;

const char *offer_cache_origin(const Volume *volume)
{
    const CachedFile *cache =
        volume_is_image(volume) ? &volume->status.cache : &volume->status.base;
    return cache->origin ? cache->origin : cache->id;
}

char *offer_probe_path(const char *disk_path, const char *probe)
{
    return g_strdup_printf("%s.%s.probe", disk_path, probe);
}

void offer_add_machine_files(const Config *config, const char *uid, TextMap *paths)
{
    g_autofree char *dir = config_machine_dir(config, uid);
    char *files[] = { plan_seed_path(dir), plan_serial_log_path(dir),
                      plan_nvram_path(dir, BOOTLOADER_EFI),
                      plan_nvram_path(dir, BOOTLOADER_EFI_WITH_SECURE_BOOT) };
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        map_set(paths, strrchr(files[i], '/') + 1, files[i]);
        g_free(files[i]);
    }
}

static void add_object(GPtrArray *objects, AnyObject any)
{
    if (any.object && !g_ptr_array_find(objects, any.object, NULL))
        g_ptr_array_add(objects, object_ref(any));
}

static const Object *find_object(const OfferBuilder *builder, KindId kind, const char *name)
{
    return text_is_empty(name)
               ? NULL
               : store_find(builder->runtime->store, kind, object_namespace(builder->vm), name);
}

static void add_path(Offer *offer, const char *prefix, const char *id, const char *path)
{
    g_autofree char *name = g_strconcat(prefix, id, NULL);
    map_set(&offer->paths, name, path);
}

static void add_device(OfferBuilder *builder, KindId kind, const char *name)
{
    Offer *offer = builder->offer;
    const Volume *device = as_volume(find_object(builder, kind, name));
    const VolumeStatus *status = &OR_EMPTY(device)->status;
    g_autofree char *label = kind_label(&kinds[kind], name);
    GPtrArray *group = kind == KIND_DISK ? offer->objects : builder->dependencies;
    if (object_find_in(group, kind, name))
        return;
    if (status->phase != PHASE_READY) {
        gboolean is_transient =
            status->phase == PHASE_MIGRATING ||
            (status->phase == PHASE_RESIZING && status->summary.state == REASON_RESIZING);
        blockers_add(&offer->blockers, is_transient ? BLOCKER_BUSY : BLOCKER_NOT_READY, "%s: %s",
                     label, device ? status->summary.message : "it does not exist");
        if (!is_transient)
            return;
    }

    add_object(group, device);
    g_auto(Disk) file = volume_file(offer->config, device);
    const StorageClass *class =
        as_storage_class(find_object(builder, KIND_STORAGE_CLASS, status->storage_class_name));
    if (offer_cache_origin(device))
        add_path(offer, CACHE_FILE_PREFIX, offer_cache_origin(device),
                 kind == KIND_DISK ? file.base_path : file.path);
    if (kind == KIND_DISK && storage_class_is_shared(class)) {
        texts_add(&offer->message.shared, object_uid(device));
        texts_add(&offer->shared_paths, file.path);
    } else if (kind == KIND_DISK) {
        add_path(offer, DISK_FILE_PREFIX, object_uid(device), file.path);
    }
}

static void add_devices(OfferBuilder *builder, AnyObject user)
{
    g_autoptr(GArray) references = object_references(user);
    for (guint i = 0; i < references->len; i++) {
        const Reference *reference = &g_array_index(references, Reference, i);
        if (reference->kind->id == KIND_DISK || kind_is_image(reference->kind->id))
            add_device(builder, reference->kind->id, reference->name);
    }
}

/* Adds the objects of one kind that `user` refers to. A Secret that the VM or its instance owns
 * moves with them; all others are dependencies. */
static void add_referenced(OfferBuilder *builder, AnyObject user, KindId kind)
{
    g_autoptr(GArray) references = object_references(user);
    for (guint i = 0; i < references->len; i++) {
        const Reference *reference = &g_array_index(references, Reference, i);
        if (reference->kind->id != kind)
            continue;
        const Object *object = find_object(builder, kind, reference->name);
        gboolean moves = kind == KIND_SECRET &&
                         (object_is_owned_by(object, builder->vm) ||
                          (builder->instance && object_is_owned_by(object, builder->instance)));
        add_object(moves ? builder->offer->objects : builder->dependencies, object);
    }
}

static void collect_objects(OfferBuilder *builder)
{
    const Vm *vm = builder->vm;
    const Instance *instance = builder->instance;
    GPtrArray *objects = builder->offer->objects;
    g_autoptr(GPtrArray) attachments = attachment_list(builder->runtime, vm);
    add_devices(builder, vm);
    list_foreach (name, &OR_EMPTY(instance)->status.disks)
        add_device(builder, KIND_DISK, *name);
    for (guint i = 0; i < attachments->len; i++)
        add_devices(builder, as_attachment(attachments->pdata[i]));

    add_referenced(builder, vm, KIND_SECRET);
    add_object(objects, vm);
    for (guint i = 0; i < attachments->len; i++)
        add_object(objects, as_attachment(attachments->pdata[i]));
    add_object(objects, instance);
    add_referenced(builder, vm, KIND_VM_CLASS);
    add_referenced(builder, vm, KIND_PRIORITY_CLASS);
    if (instance)
        add_referenced(builder, instance, KIND_INSTANCE_CLASS);
}

/* A holder that does not move would lose the object, or keep using it on this host. */
static void check_holders(const OfferBuilder *builder, const char *key, const char *label)
{
    g_autoptr(GPtrArray) holders = list_holders(builder->runtime, key);
    for (guint i = 0; i < holders->len; i++) {
        const Object *holder = holders->pdata[i];
        g_autofree char *other = object_label(holder);
        gboolean is_reading =
            holder->kind->type == &volume_type_info && as_volume(holder)->status.reading;
        if (!g_ptr_array_find(builder->offer->objects, holder, NULL))
            blockers_add(&builder->offer->blockers, is_reading ? BLOCKER_BUSY : "InUse",
                         "%s is in use by %s", label, other);
    }
}

static gboolean has_pending_work(const Object *object)
{
    return (object->kind->id == KIND_INSTANCE && as_instance(object)->status.has_discarding) ||
           (object->kind->id == KIND_VM && as_vm(object)->status.returning_gpus.len) ||
           (typed_is_set(&object->status) && !object_is_observed(object));
}

static void check_object(const OfferBuilder *builder, const Object *object)
{
    MigrationBlockerList *blockers = &builder->offer->blockers;
    g_autofree char *key = object_key(object);
    g_autofree char *label = object_label(object);
    gboolean has_job = work_queue_is_busy(builder->runtime->queue, key);
    check_holders(builder, key, label);
    if (object_is_deleting(object))
        blockers_add(blockers, BLOCKER_NOT_READY, "%s is being deleted", label);
    else if (object_is_paused(object))
        blockers_add(blockers, BLOCKER_NOT_READY, "%s has the annotation " PAUSED_ANNOTATION,
                     label);
    else if (lock_find_holder(builder->runtime, key))
        blockers_add(blockers, BLOCKER_BUSY, "it is being migrated already");
    else if (has_job || has_pending_work(object))
        blockers_add(blockers, BLOCKER_BUSY, "the agent is working on %s", label);
    builder->offer->awaits_job |= has_job;
}

static void check_machine(const OfferBuilder *builder)
{
    const Vm *vm = builder->vm;
    MigrationBlockerList *blockers = &builder->offer->blockers;
    Phase phase = vm->status.phase;
    devices_check_outgoing(vm, blockers);
    if (phase == PHASE_PAUSE)
        blockers_add(blockers, BLOCKER_NOT_READY, "%s", vm->status.summary.message);
    else if (operation_find_newest(builder->runtime, vm) || phase == PHASE_STARTING ||
             phase == PHASE_STOPPING)
        blockers_add(blockers, BLOCKER_BUSY, "it is starting or stopping");
    if (shutdown_is_in_progress(builder->host))
        blockers_add(blockers, BLOCKER_NOT_READY, "this host is shutting down");
}

static void check_request(const Peering *peering, const Operation *operation, const Vm *vm,
                          Offer *offer)
{
    LiveMigrationPolicy policy = vm->spec.live_migration_policy;
    const char *peer_name = map_get(&offer->message.selector, HOST_NAME_LABEL), *why = NULL;
    offer->mode = migration_mode_choose(policy, &operation->spec, &why);
    if (offer->mode == MIGRATION_MODE_REFUSED)
        blockers_add(&offer->blockers, "PolicyForbids", "its liveMigrationPolicy is %s, which %s",
                     live_migration_policy_name(policy), why);
    if (!offer->identity)
        blockers_add(&offer->blockers, "MigrationOff", "%s", peering->off_reason);
    else if (!offer->peers->len)
        blockers_add(&offer->blockers, "NoPeer",
                     "this host has no peer%s%s; see dvpnode peer list, and dvpnode peer add",
                     peer_name ? " named " : "", peer_name ? peer_name : "");
}

static void append_objects(JsonList *list, const GPtrArray *objects)
{
    for (guint i = 0; i < objects->len; i++) {
        g_autoptr(json_t) json = object_to_json((const Object *)objects->pdata[i]);
        list_append(list, &json);
    }
}

Offer *offer_new(const Peering *peering, const Operation *operation, const Vm *vm)
{
    const Runtime *runtime = peering->host->runtime;
    Offer *offer = g_new0(Offer, 1);
    PeerOffer *message = &offer->message;
    message->live = typed_is_set(&vm->status.run);
    message->has_shared = message->has_parts = message->has_companions = TRUE;
    text_set(&message->bridge, runtime->config->bridge);
    typed_set(&message->selector, &operation->spec.migrate.node_selector);
    offer->config = runtime->config;
    offer->identity = peering->identity;
    offer->objects = object_array_new();
    offer->peers = peers_select(runtime, &message->selector);
    offer->uuid = g_strdup(object_uid(vm));
    offer_add_machine_files(runtime->config, object_uid(vm), &offer->paths);

    g_autoptr(GPtrArray) dependencies = object_array_new();
    const Instance *instance = as_instance(
        store_find(runtime->store, KIND_INSTANCE, object_namespace(vm), object_name(vm)));
    if (instance && !object_is_owned_by(vm, instance))
        instance = NULL;
    OfferBuilder builder = { runtime, peering->host, offer, vm, instance, dependencies };

    check_request(peering, operation, vm, offer);
    check_machine(&builder);
    collect_objects(&builder);
    for (guint i = 0; i < offer->objects->len; i++)
        check_object(&builder, offer->objects->pdata[i]);
    append_objects(&message->parts, offer->objects);
    append_objects(&message->companions, dependencies);
    return offer;
}

void offer_free(Offer *offer)
{
    typed_clear(&offer->message);
    g_ptr_array_unref(offer->objects);
    typed_clear(&offer->paths);
    typed_clear(&offer->shared_paths);
    g_ptr_array_unref(offer->peers);
    typed_clear(&offer->blockers);
    g_free(offer->uuid);
    g_free(offer);
}
