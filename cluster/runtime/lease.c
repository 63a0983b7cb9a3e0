#include "cluster/runtime/lease.h"

#include "base/error.h"
#include "base/lock.h"
#include "base/retry.h"
#include "base/text.h"
#include "base/timer.h"
#include "cluster/objects/names.h"

enum {
    /* A main loop that neither runs nor ends a request for this long has hung. */
    MAX_STALL_US = 2 * CALL_TIMEOUT_MS * 1000,
    RELEASE_TIMEOUT_MS = 2000,
};

struct Lease {
    LeaseSettings settings;
    GThread *thread;
    Timer *report_timer;

    /* Only the thread uses these. */
    LeaseObject *observed;
    gint64 taken_until_us; /* Until then, another holder may still be active. */
    Retry retry;

    GMutex lock; /* Covers the rest, and is never held during a request. */
    GCond changed;
    gboolean is_active, is_stopping;
    Object *owner;
    gint64 due_us;
    gint64 reported_us; /* Since when a report has been waiting for the main loop, or 0. */
    LeaseState state;
};

static gboolean is_holder(const Lease *lease)
{
    return lease->observed &&
           text_equal(lease->observed->spec.holder_identity, lease->settings.holder);
}

static gint64 foreign_duration_us(const Lease *lease, const LeaseSpec *spec)
{
    return text_is_empty(spec->holder_identity) ||
                   text_equal(spec->holder_identity, lease->settings.holder)
               ? 0
               : spec->lease_duration_seconds * G_TIME_SPAN_SECOND;
}

static gboolean refresh(Lease *lease, GError **error)
{
    Object *found = NULL;
    if (!remote_find(lease->settings.remote, &lease_kind, lease->settings.namespace,
                     lease->settings.name, &found, error))
        return FALSE;
    g_autoptr(LeaseObject) before = lease->observed;
    lease->observed = as_lease(found);
    /* The holder of a deleted Lease notices the deletion only at its next renewal. */
    const LeaseObject *latest = found ? lease->observed : before;
    if (latest && !object_equal(found, (const Object *)before))
        lease->taken_until_us = g_get_monotonic_time() + foreign_duration_us(lease, &latest->spec);
    return TRUE;
}

static LeaseObject *build_renewed(const Lease *lease, const Object *owner)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *time = g_date_time_format(now, "%Y-%m-%dT%H:%M:%S.%fZ");
    LeaseObject *renewed =
        as_lease(lease->observed ? object_copy(&lease->observed->object)
                                 : object_new_of_kind(&lease_kind, lease->settings.namespace,
                                                      lease->settings.name));
    if (!is_holder(lease))
        text_set(&renewed->spec.acquire_time, time);
    text_set(&renewed->spec.holder_identity, lease->settings.holder);
    text_set(&renewed->spec.renew_time, time);
    renewed->spec.lease_duration_seconds = lease->settings.duration_s;
    typed_clear(&renewed->object.metadata.labels);
    map_set(&renewed->object.metadata.labels, HOST_KEY, "");
    if (owner)
        object_set_owner(&renewed->object, owner);
    return renewed;
}

/* Also succeeds if another holder has the Lease. */
static gboolean acquire_or_renew(Lease *lease, const Object *owner, LeaseState *state,
                                 GError **error)
{
    if (!is_holder(lease) && !refresh(lease, error))
        return FALSE;
    gint64 sent_us = g_get_monotonic_time();
    if (!is_holder(lease)) {
        state->renewed_us = 0;
        if (sent_us < lease->taken_until_us)
            return TRUE;
        state->term++;
    }
    g_autoptr(LeaseObject) renewed = build_renewed(lease, owner), before = lease->observed;
    g_autoptr(GError) cause = NULL;
    lease->observed = as_lease(
        before ? remote_update(lease->settings.remote, &before->object, &renewed->object, &cause)
               : remote_create(lease->settings.remote, &renewed->object, &cause));
    if (lease->observed) {
        state->renewed_us = sent_us;
        return TRUE;
    }
    if (error_is(cause, ERROR_CONFLICT) || error_is(cause, ERROR_NOT_FOUND))
        state->renewed_us = 0;
    g_propagate_error(error, g_steal_pointer(&cause));
    return FALSE;
}

/* Called with the lock held. */
static void attempt(Lease *lease)
{
    g_autoptr(Object) owner = object_ref(lease->owner);
    LeaseState state = lease->state;
    g_mutex_unlock(&lease->lock);
    g_autoptr(GError) error = NULL;
    gint64 retry_ms =
        acquire_or_renew(lease, owner, &state, &error) ? 0 : retry_fail(&lease->retry, "", error);
    g_mutex_lock(&lease->lock);

    lease->state = state;
    gint64 now_us = g_get_monotonic_time();
    if (retry_ms) {
        lease->due_us = MIN(lease->due_us, now_us + retry_ms * G_TIME_SPAN_MILLISECOND);
        return;
    }
    lease->retry.failures = 0;
    if (!lease->reported_us)
        lease->reported_us = now_us;
    timer_set(lease->report_timer, 0);
}

static gpointer run(gpointer data)
{
    Lease *lease = data;
    LOCK_TO_END_OF_BLOCK(&lease->lock);
    while (!lease->is_stopping) {
        gint64 now_us = g_get_monotonic_time();
        gboolean is_stalled =
            lease->reported_us &&
            now_us - MAX(lease->reported_us, remote_main_call_end_us()) > MAX_STALL_US;
        if (!lease->is_active || is_stalled) {
            g_cond_wait(&lease->changed, &lease->lock);
        } else if (now_us < lease->due_us) {
            g_cond_wait_until(&lease->changed, &lease->lock, lease->due_us);
        } else {
            lease->due_us = now_us + lease->settings.interval_ms * G_TIME_SPAN_MILLISECOND;
            attempt(lease);
        }
    }
    return NULL;
}

/* Also shows the thread that the main loop still runs. */
static void report(gpointer data)
{
    Lease *lease = data;
    g_mutex_lock(&lease->lock);
    lease->reported_us = 0;
    g_cond_signal(&lease->changed);
    g_mutex_unlock(&lease->lock);
    if (lease->settings.observed)
        lease->settings.observed(lease->settings.data);
}

Lease *lease_new(LeaseSettings settings)
{
    Lease *lease = g_new(Lease, 1);
    *lease = (Lease){ settings, .report_timer = timer_new(report, lease) };
    g_mutex_init(&lease->lock);
    g_cond_init(&lease->changed);
    lease->thread = g_thread_new("lease", run, lease);
    return lease;
}

void lease_set_active(Lease *lease, gboolean is_active, const Object *owner)
{
    LOCK_TO_END_OF_BLOCK(&lease->lock);
    lease->is_active = is_active;
    object_unref(lease->owner);
    lease->owner = object_ref(owner);
    g_cond_signal(&lease->changed);
}

void lease_renew_now(Lease *lease)
{
    LOCK_TO_END_OF_BLOCK(&lease->lock);
    lease->due_us = 0;
    g_cond_signal(&lease->changed);
}

LeaseState lease_state(Lease *lease)
{
    LOCK_TO_END_OF_BLOCK(&lease->lock);
    return lease->state;
}

static void release(Lease *lease)
{
    client_set_timeout(lease->settings.remote->client, RELEASE_TIMEOUT_MS);
    g_autoptr(LeaseObject) released = as_lease(object_copy(&lease->observed->object));
    text_set(&released->spec.holder_identity, NULL);
    object_unref(
        remote_update(lease->settings.remote, &lease->observed->object, &released->object, NULL));
}

void lease_free(Lease *lease)
{
    g_mutex_lock(&lease->lock);
    lease->is_stopping = TRUE;
    g_cond_signal(&lease->changed);
    g_mutex_unlock(&lease->lock);
    g_thread_join(lease->thread);
    if (lease->settings.is_released && is_holder(lease))
        release(lease);
    timer_free(lease->report_timer);
    object_unref(lease->observed);
    object_unref(lease->owner);
    retry_clear(&lease->retry);
    g_mutex_clear(&lease->lock);
    g_cond_clear(&lease->changed);
    g_free(lease);
}
