#include "cluster/runtime/lease.h"

#include "base/error.h"
#include "base/text.h"
#include "cluster/objects/names.h"

static gboolean is_holder(const Lease *lease)
{
    return lease->observed && text_equal(lease->observed->spec.holder_identity, lease->holder);
}

static gint64 foreign_duration_us(const Lease *lease, const LeaseSpec *spec)
{
    return text_is_empty(spec->holder_identity) || text_equal(spec->holder_identity, lease->holder)
               ? 0
               : spec->lease_duration_seconds * G_TIME_SPAN_SECOND;
}

static gboolean refresh(Lease *lease, GError **error)
{
    Object *found = NULL;
    if (!remote_find(lease->remote, &lease_kind, lease->namespace, lease->name, &found, error))
        return FALSE;
    g_autoptr(LeaseObject) before = lease->observed;
    lease->observed = as_lease(found);
    /* The holder of a deleted Lease notices the deletion only at its next renewal. */
    const LeaseObject *latest = found ? lease->observed : before;
    if (latest && !object_equal(found, (const Object *)before))
        lease->taken_until_us = g_get_monotonic_time() + foreign_duration_us(lease, &latest->spec);
    return TRUE;
}

static LeaseObject *build_renewed(const Lease *lease)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *time = g_date_time_format(now, "%Y-%m-%dT%H:%M:%S.%fZ");
    LeaseObject *renewed =
        as_lease(lease->observed ? object_copy(&lease->observed->object)
                                 : cluster_object_new(&lease_kind, lease->namespace, lease->name));
    if (!is_holder(lease))
        text_set(&renewed->spec.acquire_time, time);
    text_set(&renewed->spec.holder_identity, lease->holder);
    text_set(&renewed->spec.renew_time, time);
    renewed->spec.lease_duration_seconds = lease->duration_s;
    typed_clear(&renewed->object.metadata.labels);
    map_set(&renewed->object.metadata.labels, HOST_KEY, "");
    if (lease->owner)
        object_set_owner(&renewed->object, lease->owner);
    return renewed;
}

gboolean lease_acquire_or_renew(Lease *lease, GError **error)
{
    if (!is_holder(lease) && !refresh(lease, error))
        return FALSE;
    gint64 sent_us = g_get_monotonic_time();
    if (!is_holder(lease)) {
        lease->renewed_us = 0;
        if (sent_us < lease->taken_until_us)
            return TRUE;
        lease->term++;
    }
    g_autoptr(LeaseObject) renewed = build_renewed(lease), before = lease->observed;
    g_autoptr(GError) cause = NULL;
    lease->observed =
        as_lease(before ? remote_update(lease->remote, &before->object, &renewed->object, &cause)
                        : remote_create(lease->remote, &renewed->object, &cause));
    if (lease->observed) {
        lease->renewed_us = sent_us;
        return TRUE;
    }
    if (error_is(cause, ERROR_CONFLICT) || error_is(cause, ERROR_NOT_FOUND))
        lease->renewed_us = 0;
    g_propagate_error(error, g_steal_pointer(&cause));
    return FALSE;
}

void lease_release(Lease *lease)
{
    if (!is_holder(lease))
        return;
    g_autoptr(LeaseObject) released = as_lease(object_copy(&lease->observed->object));
    text_set(&released->spec.holder_identity, NULL);
    object_unref(remote_update(lease->remote, &lease->observed->object, &released->object, NULL));
}

void lease_clear(Lease *lease)
{
    g_clear_pointer(&lease->observed, object_unref);
}
