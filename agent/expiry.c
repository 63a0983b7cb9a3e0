#include "agent/expiry.h"

#include "agent/deletion.h"
#include "base/clock.h"

enum {
    /* A sweep looks at them all, so it waits for more than one to be due. */
    SWEEPS_PER_LIFETIME = 100,
};

/* 0 for never. */
static gint64 expires_s(const Config *config, const json_t *object, gint64 *lifetime_s)
{
    KindId kind = object_kind(object)->id;
    gint64 since_s = 0;
    if (kind == KIND_VM_OPERATION)
        since_s = clock_parse(json_text_at(object, "status.finishedAt"));
    if (kind == KIND_EVENT)
        since_s = MAX(clock_parse(json_text_at(object, "lastTimestamp")),
                      clock_parse(json_text_at(object, "metadata.creationTimestamp")));
    *lifetime_s = kind == KIND_EVENT ? config->keep_events_s : config->keep_operations_s;
    return since_s && !object_is_deleting(object) ? since_s + *lifetime_s + 1 : 0;
}

void expiry_notice(Agent *agent, const json_t *object)
{
    gint64 lifetime_s, time_s = object ? expires_s(agent->config, object, &lifetime_s) : 0;
    if (!time_s)
        return;
    gint64 delay_s =
        CLAMP(time_s - clock_now_s(), 1, lifetime_s) + lifetime_s / SWEEPS_PER_LIFETIME;
    alarm_advance(agent->expiry, g_get_monotonic_time() + delay_s * G_TIME_SPAN_SECOND);
}

static void sweep_kind(Agent *agent, KindId kind)
{
    g_autoptr(GPtrArray) objects = store_list(agent->store, kind, NULL);
    for (guint i = 0; i < objects->len; i++) {
        json_t *object = objects->pdata[i];
        g_autofree char *key = object_key(object);
        gint64 lifetime_s, time_s = expires_s(agent->config, object, &lifetime_s);
        /* One may have gone with an owner before it in the list. */
        if (time_s && time_s <= clock_now_s() && store_get(agent->store, key) == object)
            deletion_request(agent, object, FALSE);
        else
            expiry_notice(agent, object);
    }
}

static void sweep(gpointer data)
{
    Agent *agent = data;
    sweep_kind(agent, KIND_VM_OPERATION);
    sweep_kind(agent, KIND_EVENT);
    /* A failure brings them back, and with them the alarm. */
    store_commit(agent->store, NULL);
}

Alarm *expiry_new(Agent *agent)
{
    return alarm_new(sweep, agent);
}
