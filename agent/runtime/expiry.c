#include "agent/runtime/expiry.h"

#include "agent/runtime/deletion.h"
#include "base/clock.h"

enum {
    /* A sweep reads every Event and operation, so it is delayed to let several become due. */
    SWEEPS_PER_LIFETIME = 100,
    OBJECTS_PER_STEP = 64,
};

struct Expiry {
    Runtime *runtime;
    Timer *timer, *step_timer;
    KindId kind; /* With `key`, the position of the sweep. */
    char *key;
};

/* Returns 0 if the object does not expire. */
static gint64 expiry_time_s(const Config *config, const Object *object, gint64 *lifetime_s)
{
    KindId kind = object_kind(object)->id;
    gint64 since_s = 0;
    if (kind == KIND_VM_OPERATION)
        since_s = clock_parse(as_operation(object)->status.finished_at);
    if (kind == KIND_EVENT)
        since_s = MAX(clock_parse(as_event(object)->last_timestamp),
                      clock_parse(object->metadata.creation_timestamp));
    *lifetime_s = kind == KIND_EVENT ? config->keep_events_s : config->keep_operations_s;
    return since_s && !object_is_deleting(object) ? since_s + *lifetime_s + 1 : 0;
}

void expiry_schedule(Expiry *expiry, const Object *object)
{
    gint64 lifetime_s,
        time_s = object ? expiry_time_s(expiry->runtime->config, object, &lifetime_s) : 0;
    if (!time_s)
        return;
    gint64 delay_s =
        CLAMP(time_s - clock_now_s(), 1, lifetime_s) + lifetime_s / SWEEPS_PER_LIFETIME;
    timer_set_no_later(expiry->timer, g_get_monotonic_time() + delay_s * G_TIME_SPAN_SECOND);
}

static void sweep_step(gpointer data)
{
    Expiry *expiry = data;
    Runtime *runtime = expiry->runtime;
    for (int i = 0; i < OBJECTS_PER_STEP; i++) {
        g_autofree char *last = expiry->key;
        expiry->key = g_strdup(store_next_key(runtime->store, expiry->kind, last));
        if (!expiry->key)
            break;
        const Object *object = store_get(runtime->store, expiry->key);
        gint64 lifetime_s, time_s = expiry_time_s(runtime->config, object, &lifetime_s);
        if (time_s && time_s <= clock_now_s())
            deletion_request(runtime, object, FALSE);
        else
            expiry_schedule(expiry, object);
    }
    /* A failed commit restores the objects, which schedules another sweep. */
    store_commit(runtime->store, NULL);
    if (expiry->key || expiry->kind != KIND_EVENT)
        timer_set(expiry->step_timer, 0);
    if (!expiry->key)
        expiry->kind = KIND_EVENT;
}

static void begin_sweep(gpointer data)
{
    Expiry *expiry = data;
    expiry->kind = KIND_VM_OPERATION;
    g_clear_pointer(&expiry->key, g_free);
    timer_set(expiry->step_timer, 0);
}

void expiry_sweep_now(Expiry *expiry)
{
    timer_set(expiry->timer, 0);
}

Expiry *expiry_new(Runtime *runtime)
{
    Expiry *expiry = g_new(Expiry, 1);
    *expiry = (Expiry){ runtime, timer_new(begin_sweep, expiry), timer_new(sweep_step, expiry) };
    return expiry;
}

void expiry_free(Expiry *expiry)
{
    timer_free(expiry->timer);
    timer_free(expiry->step_timer);
    g_free(expiry->key);
    g_free(expiry);
}
