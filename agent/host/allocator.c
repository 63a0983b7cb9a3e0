#include "agent/host/allocator.h"

#include "agent/runtime/enqueue.h"

enum {
    /* Those that still do not fit only have new figures to show, and that can be put off. */
    RECOUNT_DELAY_MS = 200,
};

typedef struct {
    char *key;
    gint64 priority;
    gint64 ticket; /* 0 unless it waits. */
    ResourceList held, wanted;
    gboolean after_boot, preempts, has_turn;
} Tenant;

struct ResourceAllocator {
    Agent *agent;
    GHashTable *tenants;
    GList *queue;
    GHashTable *unseen; /* Their priorities, by key. */
    ResourceList allocated;
    unsigned turns_taken;
    ResourceList capacity;
    gint64 capacity_read_us;
    Timer *review, *recount;
};

/* What is left for the next in the queue. */
typedef struct {
    ResourceList free;
    gint64 turns;
    gint64 highest_unseen;
    gboolean behind_preemptor;
} Walk;

static void tenant_free(gpointer data)
{
    g_free(((Tenant *)data)->key);
    g_free(data);
}

static int compare_tenants(gconstpointer a, gconstpointer b)
{
    const Tenant *first = a, *second = b;
    if (first->priority != second->priority)
        return first->priority > second->priority ? -1 : 1;
    if (first->after_boot != second->after_boot)
        return first->after_boot ? -1 : 1;
    if (first->ticket != second->ticket)
        return first->ticket < second->ticket ? -1 : 1;
    return strcmp(first->key, second->key);
}

/* No event tells of new hugepages. */
ResourceList allocator_capacity(ResourceAllocator *room)
{
    if (g_get_monotonic_time() - room->capacity_read_us < G_TIME_SPAN_SECOND)
        return room->capacity;
    ResourceList capacity = resources_of_host(room->agent->config);
    if (!resources_are_zero(resources_subtract(capacity, room->capacity)))
        enqueue_followers(room->agent, ALLOCATOR_TARGET);
    room->capacity_read_us = g_get_monotonic_time();
    return room->capacity = capacity;
}

ResourceList allocator_allocatable(ResourceAllocator *room)
{
    return resources_allocatable(allocator_capacity(room), room->agent->config);
}

static Walk begin_walk(ResourceAllocator *room)
{
    Walk walk = {
        .free = resources_subtract(allocator_allocatable(room), room->allocated),
        .turns = (gint64)room->agent->config->host.parallel_starts - room->turns_taken,
        .highest_unseen = G_MININT64,
    };
    GHashTableIter each;
    gpointer priority;
    for (g_hash_table_iter_init(&each, room->unseen);
         g_hash_table_iter_next(&each, NULL, &priority);)
        walk.highest_unseen = MAX(walk.highest_unseen, GPOINTER_TO_INT(priority));
    return walk;
}

/* Judges the tenant, and takes from the walk what it is going to get. */
static AllocationResult walk_past(Walk *walk, const Tenant *tenant)
{
    ResourceList more = resources_shortfall(tenant->wanted, tenant->held);
    gboolean is_early = tenant->priority < walk->highest_unseen && !resources_are_zero(more);
    AllocationResult answer = {
        .available = resources_add(walk->free, tenant->held),
        .shortfall = resources_shortfall(more, walk->free),
        .may_preempt = !is_early && !walk->behind_preemptor,
    };
    if (!resources_are_zero(answer.shortfall))
        answer.decision = ALLOCATION_INSUFFICIENT;
    else if (is_early || (tenant->after_boot && walk->turns-- <= 0))
        answer.decision = ALLOCATION_QUEUED;

    if (answer.decision != ALLOCATION_INSUFFICIENT || tenant->preempts)
        walk->free = resources_subtract(walk->free, more);
    walk->behind_preemptor |= tenant->preempts;
    return answer;
}

AllocationResult allocator_check(ResourceAllocator *room, const AllocationRequest *request)
{
    const Tenant *known = g_hash_table_lookup(room->tenants, request->key);
    Tenant asker = {
        .key = (char *)request->key,
        .priority = request->priority,
        .ticket = known && known->ticket ? known->ticket : G_MAXINT64,
        .held = allocator_held_by(room, request->key),
        .wanted = request->demand,
        .after_boot = request->after_boot,
    };
    Walk walk = begin_walk(room);
    for (GList *each = room->queue; each && compare_tenants(each->data, &asker) < 0;
         each = each->next)
        if (each->data != known)
            walk_past(&walk, each->data);
    return walk_past(&walk, &asker);
}

static void wake_waiting(ResourceAllocator *room, AllocationVerdict decision)
{
    Walk walk = begin_walk(room);
    for (GList *each = room->queue; each; each = each->next)
        if (walk_past(&walk, each->data).decision == decision)
            work_queue_add(room->agent->queue, ((Tenant *)each->data)->key);
}

static void review(gpointer data)
{
    ResourceAllocator *room = data;
    wake_waiting(room, ALLOCATION_GRANTED);
    timer_set_no_later(room->recount,
                       g_get_monotonic_time() + RECOUNT_DELAY_MS * G_TIME_SPAN_MILLISECOND);
}

static void recount(gpointer room)
{
    wake_waiting(room, ALLOCATION_INSUFFICIENT);
}

ResourceAllocator *allocator_new(Agent *agent)
{
    ResourceAllocator *room = g_new(ResourceAllocator, 1);
    *room = (ResourceAllocator){
        .agent = agent,
        .tenants = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, tenant_free),
        .unseen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .capacity = resources_of_host(agent->config),
        .review = timer_new(review, room),
        .recount = timer_new(recount, room),
    };
    return room;
}

void allocator_free(ResourceAllocator *room)
{
    timer_free(room->review);
    timer_free(room->recount);
    g_list_free(room->queue);
    g_hash_table_unref(room->tenants);
    g_hash_table_unref(room->unseen);
    g_free(room);
}

static void announce(ResourceAllocator *room)
{
    enqueue_followers(room->agent, ALLOCATOR_TARGET);
    if (room->queue)
        timer_set(room->review, 0);
}

void allocator_await_refresh(ResourceAllocator *room, const json_t *vm)
{
    /* One that was running may still be, and then takes its room whatever its priority. */
    gint64 priority =
        json_at(vm, "status.run") ? G_MAXINT32 : json_integer_at(vm, "status.priority");
    if (!json_text_is(vm, "status.allocated.hostBootID", room->agent->boot_id))
        g_hash_table_insert(room->unseen, object_key(vm), GINT_TO_POINTER(priority));
}

void allocator_mark_refreshed(ResourceAllocator *room, const char *key)
{
    if (g_hash_table_remove(room->unseen, key))
        announce(room);
}

static void remove_tenant(ResourceAllocator *room, const char *key)
{
    Tenant *tenant = g_hash_table_lookup(room->tenants, key);
    if (!tenant)
        return;
    room->allocated = resources_subtract(room->allocated, tenant->held);
    room->turns_taken -= tenant->has_turn;
    room->queue = g_list_remove(room->queue, tenant);
    g_hash_table_remove(room->tenants, key);
}

static ResourceList read_allocated(const ResourceAllocator *room, const json_t *object)
{
    json_t *allocated = json_at(object, "status.allocated");
    return resources_from_json(
        json_text_is(allocated, "hostBootID", room->agent->boot_id) ? allocated : NULL);
}

static void add_tenant(ResourceAllocator *room, const char *key, const json_t *vm,
                       const json_t *instance)
{
    json_t *status = json_at(vm, "status");
    ResourceList held = resources_max(read_allocated(room, vm), read_allocated(room, instance));
    gboolean holds = !resources_are_zero(held);
    if (!holds && !json_at(status, "waiting"))
        return;

    Tenant *tenant = g_new(Tenant, 1);
    *tenant = (Tenant){
        .key = g_strdup(key),
        .priority = json_integer_at(status, "priority"),
        .ticket = json_integer_at(status, "waiting.ticket"),
        .held = held,
        .wanted = resources_from_json(json_at(status, "waiting")),
        .after_boot = json_at(status, "waiting.afterHostBoot") != NULL,
        .preempts = json_at(status, "preempting") != NULL,
        .has_turn = holds && json_at(status, "turnSince"),
    };
    g_hash_table_insert(room->tenants, tenant->key, tenant);
    room->allocated = resources_add(room->allocated, tenant->held);
    room->turns_taken += tenant->has_turn;
    if (tenant->ticket)
        room->queue = g_list_insert_sorted(room->queue, tenant, compare_tenants);
}

void allocator_notice_change(ResourceAllocator *room, const json_t *before, const json_t *after)
{
    /* The last two bear on whom a waiting machine can preempt. */
    static const char *const fields[] = {
        "status.allocated",     "status.waiting",   "status.priority",
        "status.preempting",    "status.turnSince", "status.run.stopRequestedAt",
        "metadata.annotations",
    };
    const json_t *object = after ? after : before;
    KindId kind = object_kind(object)->id;
    if (kind != KIND_VM && kind != KIND_INSTANCE)
        return;

    g_autofree char *key = object_key_for(KIND_VM, object_namespace(object), object_name(object));
    if (!after && kind == KIND_VM)
        allocator_mark_refreshed(room, key);
    gboolean changed = FALSE;
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        changed |= !json_same_at(before, after, fields[i]);
    if (!changed)
        return;

    const Store *store = room->agent->store;
    remove_tenant(room, key);
    add_tenant(room, key, store_get(store, key),
               store_find(store, KIND_INSTANCE, object_namespace(object), object_name(object)));
    announce(room);
}

void allocator_leave_queue(json_t *status)
{
    json_put(status, "waiting", NULL);
    json_put(status, "preempting", NULL);
    json_put(status, "nominatedGPUs", NULL);
}

json_t *allocator_make_claim(const ResourceAllocator *room, ResourceList resources)
{
    json_t *record = resources_to_json(resources, resources);
    json_put_text(record, "hostBootID", room->agent->boot_id);
    return record;
}

ResourceList allocator_allocated(const ResourceAllocator *room)
{
    return room->allocated;
}

ResourceList allocator_held_by(const ResourceAllocator *room, const char *key)
{
    const Tenant *tenant = g_hash_table_lookup(room->tenants, key);
    return tenant ? tenant->held : (ResourceList){ 0 };
}

unsigned allocator_count_waiting(const ResourceAllocator *room)
{
    return g_list_length(room->queue);
}

static gboolean holds_below(gpointer key G_GNUC_UNUSED, gpointer value, gpointer priority)
{
    const Tenant *tenant = value;
    return tenant->priority < *(gint64 *)priority && !resources_are_zero(tenant->held);
}

gboolean allocator_has_lower_priority_holder(const ResourceAllocator *room, gint64 priority)
{
    return g_hash_table_find(room->tenants, holds_below, &priority) != NULL;
}
