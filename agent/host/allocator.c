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
    Amounts held, wanted;
    gboolean after_boot, preempts, has_turn;
} Tenant;

struct Room {
    Agent *agent;
    GHashTable *tenants;
    GList *queue;
    GHashTable *unseen; /* Their priorities, by key. */
    Amounts allocated;
    unsigned turns_taken;
    Amounts capacity;
    gint64 capacity_read_us;
    Alarm *review, *recount;
};

/* What is left for the next in the queue. */
typedef struct {
    Amounts free;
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
Amounts room_capacity(Room *room)
{
    if (g_get_monotonic_time() - room->capacity_read_us < G_TIME_SPAN_SECOND)
        return room->capacity;
    Amounts capacity = amounts_of_host(room->agent->config);
    if (!amounts_are_zero(amounts_subtract(capacity, room->capacity)))
        wake_followers(room->agent, ROOM_TARGET);
    room->capacity_read_us = g_get_monotonic_time();
    return room->capacity = capacity;
}

Amounts room_allocatable(Room *room)
{
    return amounts_allocatable(room_capacity(room), room->agent->config);
}

static Walk begin_walk(Room *room)
{
    Walk walk = {
        .free = amounts_subtract(room_allocatable(room), room->allocated),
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
static RoomAnswer walk_past(Walk *walk, const Tenant *tenant)
{
    Amounts more = amounts_lack(tenant->wanted, tenant->held);
    gboolean is_early = tenant->priority < walk->highest_unseen && !amounts_are_zero(more);
    RoomAnswer answer = {
        .available = amounts_add(walk->free, tenant->held),
        .lack = amounts_lack(more, walk->free),
        .may_preempt = !is_early && !walk->behind_preemptor,
    };
    if (!amounts_are_zero(answer.lack))
        answer.verdict = ROOM_FULL;
    else if (is_early || (tenant->after_boot && walk->turns-- <= 0))
        answer.verdict = ROOM_WAIT_FOR_TURN;

    if (answer.verdict != ROOM_FULL || tenant->preempts)
        walk->free = amounts_subtract(walk->free, more);
    walk->behind_preemptor |= tenant->preempts;
    return answer;
}

RoomAnswer room_ask(Room *room, const RoomRequest *request)
{
    const Tenant *known = g_hash_table_lookup(room->tenants, request->key);
    Tenant asker = {
        .key = (char *)request->key,
        .priority = request->priority,
        .ticket = known && known->ticket ? known->ticket : G_MAXINT64,
        .held = room_held_by(room, request->key),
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

static void wake_waiting(Room *room, RoomVerdict verdict)
{
    Walk walk = begin_walk(room);
    for (GList *each = room->queue; each; each = each->next)
        if (walk_past(&walk, each->data).verdict == verdict)
            engine_wake(room->agent->engine, ((Tenant *)each->data)->key);
}

static void review(gpointer data)
{
    Room *room = data;
    wake_waiting(room, ROOM_GO);
    alarm_advance(room->recount,
                  g_get_monotonic_time() + RECOUNT_DELAY_MS * G_TIME_SPAN_MILLISECOND);
}

static void recount(gpointer room)
{
    wake_waiting(room, ROOM_FULL);
}

Room *room_new(Agent *agent)
{
    Room *room = g_new(Room, 1);
    *room = (Room){
        .agent = agent,
        .tenants = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, tenant_free),
        .unseen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .capacity = amounts_of_host(agent->config),
        .review = alarm_new(review, room),
        .recount = alarm_new(recount, room),
    };
    return room;
}

void room_free(Room *room)
{
    alarm_free(room->review);
    alarm_free(room->recount);
    g_list_free(room->queue);
    g_hash_table_unref(room->tenants);
    g_hash_table_unref(room->unseen);
    g_free(room);
}

static void announce(Room *room)
{
    wake_followers(room->agent, ROOM_TARGET);
    if (room->queue)
        alarm_set(room->review, 0);
}

void room_await_first_look(Room *room, const json_t *vm)
{
    /* One that was running may still be, and then takes its room whatever its priority. */
    gint64 priority =
        json_at(vm, "status.run") ? G_MAXINT32 : json_integer_at(vm, "status.priority");
    if (!json_text_is(vm, "status.allocated.hostBootID", room->agent->boot_id))
        g_hash_table_insert(room->unseen, object_key(vm), GINT_TO_POINTER(priority));
}

void room_notice_seen(Room *room, const char *key)
{
    if (g_hash_table_remove(room->unseen, key))
        announce(room);
}

static void remove_tenant(Room *room, const char *key)
{
    Tenant *tenant = g_hash_table_lookup(room->tenants, key);
    if (!tenant)
        return;
    room->allocated = amounts_subtract(room->allocated, tenant->held);
    room->turns_taken -= tenant->has_turn;
    room->queue = g_list_remove(room->queue, tenant);
    g_hash_table_remove(room->tenants, key);
}

static Amounts read_allocated(const Room *room, const json_t *object)
{
    json_t *allocated = json_at(object, "status.allocated");
    return amounts_read(json_text_is(allocated, "hostBootID", room->agent->boot_id) ? allocated
                                                                                    : NULL);
}

static void add_tenant(Room *room, const char *key, const json_t *vm, const json_t *instance)
{
    json_t *status = json_at(vm, "status");
    Amounts held = amounts_most(read_allocated(room, vm), read_allocated(room, instance));
    gboolean holds = !amounts_are_zero(held);
    if (!holds && !json_at(status, "waiting"))
        return;

    Tenant *tenant = g_new(Tenant, 1);
    *tenant = (Tenant){
        .key = g_strdup(key),
        .priority = json_integer_at(status, "priority"),
        .ticket = json_integer_at(status, "waiting.ticket"),
        .held = held,
        .wanted = amounts_read(json_at(status, "waiting")),
        .after_boot = json_at(status, "waiting.afterHostBoot") != NULL,
        .preempts = json_at(status, "preempting") != NULL,
        .has_turn = holds && json_at(status, "turnSince"),
    };
    g_hash_table_insert(room->tenants, tenant->key, tenant);
    room->allocated = amounts_add(room->allocated, tenant->held);
    room->turns_taken += tenant->has_turn;
    if (tenant->ticket)
        room->queue = g_list_insert_sorted(room->queue, tenant, compare_tenants);
}

void room_notice_change(Room *room, const json_t *before, const json_t *after)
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
        room_notice_seen(room, key);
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

void room_leave_queue(json_t *status)
{
    json_put(status, "waiting", NULL);
    json_put(status, "preempting", NULL);
    json_put(status, "nominatedGPUs", NULL);
}

json_t *room_record(const Room *room, Amounts amounts)
{
    json_t *record = amounts_record(amounts, amounts);
    json_put_text(record, "hostBootID", room->agent->boot_id);
    return record;
}

Amounts room_allocated(const Room *room)
{
    return room->allocated;
}

Amounts room_held_by(const Room *room, const char *key)
{
    const Tenant *tenant = g_hash_table_lookup(room->tenants, key);
    return tenant ? tenant->held : (Amounts){ 0 };
}

unsigned room_count_waiting(const Room *room)
{
    return g_list_length(room->queue);
}

static gboolean holds_below(gpointer key G_GNUC_UNUSED, gpointer value, gpointer priority)
{
    const Tenant *tenant = value;
    return tenant->priority < *(gint64 *)priority && !amounts_are_zero(tenant->held);
}

gboolean room_is_held_below(const Room *room, gint64 priority)
{
    return g_hash_table_find(room->tenants, holds_below, &priority) != NULL;
}
