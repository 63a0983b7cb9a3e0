#include "agent/host/allocator.h"

#include "agent/runtime/enqueue.h"

enum {
    /* VMs that still do not fit only need new numbers in their status, which can wait. */
    INSUFFICIENT_DELAY_MS = 200,
};

typedef struct {
    char *key;
    gint64 priority;
    gint64 ticket; /* 0 unless the VM is waiting. */
    ResourceList held, wanted;
    gboolean after_boot, preempts, has_start_slot;
} Consumer;

struct ResourceAllocator {
    Runtime *runtime;
    const char *boot_id;
    GHashTable *consumers;
    GList *queue;
    GHashTable *awaited; /* The priorities of the VMs that await a refresh, by key. */
    ResourceList allocated;
    unsigned used_start_slots;
    ResourceList capacity;
    gint64 capacity_read_us;
    Timer *granted_timer, *insufficient_timer;
};

/* What remains for the next VM during a walk through the queue. */
typedef struct {
    ResourceList free;
    gint64 free_start_slots;
    gint64 max_awaited_priority;
    gboolean behind_preemptor;
} QueueWalk;

static void consumer_free(gpointer data)
{
    g_free(((Consumer *)data)->key);
    g_free(data);
}

static int compare_consumers(gconstpointer a, gconstpointer b)
{
    const Consumer *first = a, *second = b;
    if (first->priority != second->priority)
        return first->priority > second->priority ? -1 : 1;
    if (first->after_boot != second->after_boot)
        return first->after_boot ? -1 : 1;
    if (first->ticket != second->ticket)
        return first->ticket < second->ticket ? -1 : 1;
    return strcmp(first->key, second->key);
}

/* Rereads the capacity at most once a second, because no event reports new hugepages. */
ResourceList allocator_capacity(ResourceAllocator *allocator)
{
    if (g_get_monotonic_time() - allocator->capacity_read_us < G_TIME_SPAN_SECOND)
        return allocator->capacity;
    ResourceList capacity = resources_of_host(allocator->runtime->config);
    if (!resources_are_zero(resources_subtract(capacity, allocator->capacity)))
        enqueue_followers(allocator->runtime, ALLOCATOR_TARGET);
    allocator->capacity_read_us = g_get_monotonic_time();
    return allocator->capacity = capacity;
}

ResourceList allocator_allocatable(ResourceAllocator *allocator)
{
    return resources_allocatable(allocator_capacity(allocator), allocator->runtime->config);
}

static QueueWalk begin_walk(ResourceAllocator *allocator)
{
    QueueWalk walk = {
        .free = resources_subtract(allocator_allocatable(allocator), allocator->allocated),
        .free_start_slots =
            (gint64)allocator->runtime->config->host.parallel_starts - allocator->used_start_slots,
        .max_awaited_priority = G_MININT64,
    };
    GHashTableIter each;
    gpointer priority;
    for (g_hash_table_iter_init(&each, allocator->awaited);
         g_hash_table_iter_next(&each, NULL, &priority);)
        walk.max_awaited_priority = MAX(walk.max_awaited_priority, GPOINTER_TO_INT(priority));
    return walk;
}

/* Decides on the consumer's request, and subtracts from `walk` what the consumer will get. */
static AllocationResult decide_next(QueueWalk *walk, const Consumer *consumer)
{
    ResourceList extra = resources_shortfall(consumer->wanted, consumer->held);
    gboolean must_wait =
        consumer->priority < walk->max_awaited_priority && !resources_are_zero(extra);
    AllocationResult result = {
        .available = resources_add(walk->free, consumer->held),
        .shortfall = resources_shortfall(extra, walk->free),
        .may_preempt = !must_wait && !walk->behind_preemptor,
    };
    if (!resources_are_zero(result.shortfall))
        result.decision = ALLOCATION_INSUFFICIENT;
    else if (must_wait || (consumer->after_boot && walk->free_start_slots-- <= 0))
        result.decision = ALLOCATION_QUEUED;

    if (result.decision != ALLOCATION_INSUFFICIENT || consumer->preempts)
        walk->free = resources_subtract(walk->free, extra);
    walk->behind_preemptor |= consumer->preempts;
    return result;
}

AllocationResult allocator_check(ResourceAllocator *allocator, const AllocationRequest *request)
{
    const Consumer *known = g_hash_table_lookup(allocator->consumers, request->key);
    Consumer requester = {
        .key = (char *)request->key,
        .priority = request->priority,
        .ticket = known && known->ticket ? known->ticket : G_MAXINT64,
        .held = allocator_held_by(allocator, request->key),
        .wanted = request->demand,
        .after_boot = request->after_boot,
    };
    QueueWalk walk = begin_walk(allocator);
    for (GList *each = allocator->queue; each && compare_consumers(each->data, &requester) < 0;
         each = each->next)
        if (each->data != known)
            decide_next(&walk, each->data);
    return decide_next(&walk, &requester);
}

static void enqueue_waiting(ResourceAllocator *allocator, AllocationDecision decision)
{
    QueueWalk walk = begin_walk(allocator);
    for (GList *each = allocator->queue; each; each = each->next)
        if (decide_next(&walk, each->data).decision == decision)
            work_queue_add(allocator->runtime->queue, ((Consumer *)each->data)->key);
}

static void enqueue_granted(gpointer data)
{
    ResourceAllocator *allocator = data;
    enqueue_waiting(allocator, ALLOCATION_GRANTED);
    timer_set_no_later(allocator->insufficient_timer,
                       g_get_monotonic_time() + INSUFFICIENT_DELAY_MS * G_TIME_SPAN_MILLISECOND);
}

static void enqueue_insufficient(gpointer allocator)
{
    enqueue_waiting(allocator, ALLOCATION_INSUFFICIENT);
}

ResourceAllocator *allocator_new(Runtime *runtime, const char *boot_id)
{
    ResourceAllocator *allocator = g_new(ResourceAllocator, 1);
    *allocator = (ResourceAllocator){
        .runtime = runtime,
        .boot_id = boot_id,
        .consumers = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, consumer_free),
        .awaited = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .capacity = resources_of_host(runtime->config),
        .granted_timer = timer_new(enqueue_granted, allocator),
        .insufficient_timer = timer_new(enqueue_insufficient, allocator),
    };
    return allocator;
}

void allocator_free(ResourceAllocator *allocator)
{
    timer_free(allocator->granted_timer);
    timer_free(allocator->insufficient_timer);
    g_list_free(allocator->queue);
    g_hash_table_unref(allocator->consumers);
    g_hash_table_unref(allocator->awaited);
    g_free(allocator);
}

static void notify_change(ResourceAllocator *allocator)
{
    enqueue_followers(allocator->runtime, ALLOCATOR_TARGET);
    if (allocator->queue)
        timer_set(allocator->granted_timer, 0);
}

static gboolean is_of_this_boot(const ResourceAllocator *allocator, const Allocation *claim)
{
    return g_strcmp0(claim->host_boot_id, allocator->boot_id) == 0;
}

void allocator_await_refresh(ResourceAllocator *allocator, const Vm *vm)
{
    /* The VM may still be running, and then keeps its resources whatever its priority. */
    gint64 priority = typed_is_set(&vm->status.run) ? G_MAXINT32 : vm->status.priority;
    if (!is_of_this_boot(allocator, &vm->status.allocated))
        g_hash_table_insert(allocator->awaited, object_key(vm), GINT_TO_POINTER(priority));
}

void allocator_mark_refreshed(ResourceAllocator *allocator, const char *key)
{
    if (g_hash_table_remove(allocator->awaited, key))
        notify_change(allocator);
}

static void remove_consumer(ResourceAllocator *allocator, const char *key)
{
    Consumer *consumer = g_hash_table_lookup(allocator->consumers, key);
    if (!consumer)
        return;
    allocator->allocated = resources_subtract(allocator->allocated, consumer->held);
    allocator->used_start_slots -= consumer->has_start_slot;
    allocator->queue = g_list_remove(allocator->queue, consumer);
    g_hash_table_remove(allocator->consumers, key);
}

static ResourceList read_claim(const ResourceAllocator *allocator, const Allocation *claim)
{
    return is_of_this_boot(allocator, claim) ? resources_read(claim) : (ResourceList){ 0 };
}

static void add_consumer(ResourceAllocator *allocator, const char *key, const Vm *vm,
                         const Instance *instance)
{
    const VmStatus *status = &OR_EMPTY(vm)->status;
    ResourceList held = resources_max(read_claim(allocator, &status->allocated),
                                      read_claim(allocator, &OR_EMPTY(instance)->status.allocated));
    gboolean holds = !resources_are_zero(held);
    if (!holds && !typed_is_set(&status->waiting))
        return;

    Consumer *consumer = g_new(Consumer, 1);
    *consumer = (Consumer){
        .key = g_strdup(key),
        .priority = status->priority,
        .ticket = status->waiting.ticket,
        .held = held,
        .wanted = resources_read(&status->waiting),
        .after_boot = status->waiting.after_host_boot,
        .preempts = status->has_preempting || status->preempting.len,
        .has_start_slot = holds && status->turn_since,
    };
    g_hash_table_insert(allocator->consumers, consumer->key, consumer);
    allocator->allocated = resources_add(allocator->allocated, consumer->held);
    allocator->used_start_slots += consumer->has_start_slot;
    if (consumer->ticket)
        allocator->queue = g_list_insert_sorted(allocator->queue, consumer, compare_consumers);
}

/* A requested stop and the annotations affect which VMs a waiting VM can preempt. */
static gboolean vm_change_matters(const Vm *before, const Vm *after)
{
    const VmStatus *old = &before->status, *new = &after->status;
    return !typed_equal(&old->allocated, &new->allocated) ||
           !typed_equal(&old->waiting, &new->waiting) || old->priority != new->priority ||
           old->has_priority != new->has_priority ||
           !typed_equal(&old->preempting, &new->preempting) ||
           old->has_preempting != new->has_preempting ||
           g_strcmp0(old->turn_since, new->turn_since) != 0 ||
           g_strcmp0(old->run.stop_requested_at, new->run.stop_requested_at) != 0 ||
           !typed_equal(&before->metadata.annotations, &after->metadata.annotations);
}

static gboolean instance_change_matters(const Instance *before, const Instance *after)
{
    return !typed_equal(&before->status.allocated, &after->status.allocated) ||
           !typed_equal(&before->metadata.annotations, &after->metadata.annotations);
}

void allocator_notice_change(ResourceAllocator *allocator, const Object *before,
                             const Object *after)
{
    const Object *object = after ? after : before;
    KindId kind = object_kind(object)->id;
    if (kind != KIND_VM && kind != KIND_INSTANCE)
        return;

    g_autofree char *key = object_key_for(KIND_VM, object_namespace(object), object_name(object));
    if (!after && kind == KIND_VM)
        allocator_mark_refreshed(allocator, key);
    gboolean changed =
        kind == KIND_VM
            ? vm_change_matters(OR_EMPTY(as_vm(before)), OR_EMPTY(as_vm(after)))
            : instance_change_matters(OR_EMPTY(as_instance(before)), OR_EMPTY(as_instance(after)));
    if (!changed)
        return;

    const Store *store = allocator->runtime->store;
    remove_consumer(allocator, key);
    add_consumer(allocator, key, as_vm(store_get(store, key)),
                 as_instance(store_find(store, KIND_INSTANCE, object_namespace(object),
                                        object_name(object))));
    notify_change(allocator);
}

void allocator_leave_queue(VmStatus *status)
{
    typed_clear(&status->waiting);
    typed_clear(&status->preempting);
    status->has_preempting = FALSE;
    typed_clear(&status->nominated_gpus);
}

void allocator_write_claim(const ResourceAllocator *allocator, Allocation *claim,
                           ResourceList resources)
{
    typed_set(claim, &(Allocation){ .host_boot_id = allocator->boot_id });
    resources_write(claim, resources);
}

ResourceList allocator_allocated(const ResourceAllocator *allocator)
{
    return allocator->allocated;
}

ResourceList allocator_held_by(const ResourceAllocator *allocator, const char *key)
{
    const Consumer *consumer = g_hash_table_lookup(allocator->consumers, key);
    return consumer ? consumer->held : (ResourceList){ 0 };
}

unsigned allocator_count_waiting(const ResourceAllocator *allocator)
{
    return g_list_length(allocator->queue);
}

static gboolean holds_below(gpointer key G_GNUC_UNUSED, gpointer value, gpointer priority)
{
    const Consumer *consumer = value;
    return consumer->priority < *(gint64 *)priority && !resources_are_zero(consumer->held);
}

gboolean allocator_has_lower_priority_holder(const ResourceAllocator *allocator, gint64 priority)
{
    return g_hash_table_find(allocator->consumers, holds_below, &priority) != NULL;
}
