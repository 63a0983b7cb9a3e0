#include "cluster/runtime/lease.h"

#include "base/error.h"
#include "base/text.h"
#include "cluster/objects/names.h"

#define HOLDER "spec.holderIdentity"

static gboolean is_holder(const Lease *lease)
{
    return json_text_is(lease->observed, HOLDER, lease->holder);
}

static gint64 foreign_duration_us(const Lease *lease, const json_t *observed)
{
    return text_is_empty(json_text_at(observed, HOLDER)) ||
                   json_text_is(observed, HOLDER, lease->holder)
               ? 0
               : json_integer_at(observed, "spec.leaseDurationSeconds") * G_TIME_SPAN_SECOND;
}

static gboolean refresh(Lease *lease, GError **error)
{
    json_t *found = NULL;
    if (!remote_find(lease->remote, &lease_kind, lease->namespace, lease->name, &found, error))
        return FALSE;
    /* The holder of a deleted Lease notices the deletion only at its next renewal. */
    if ((found || lease->observed) && !json_same(found, lease->observed))
        lease->taken_until_us =
            g_get_monotonic_time() + foreign_duration_us(lease, found ? found : lease->observed);
    json_decref(lease->observed);
    lease->observed = found;
    return TRUE;
}

static json_t *build_renewed(const Lease *lease)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *time = g_date_time_format(now, "%Y-%m-%dT%H:%M:%S.%fZ");
    json_t *renewed = lease->observed
                          ? json_deep_copy(lease->observed)
                          : cluster_object_new(&lease_kind, lease->namespace, lease->name);
    if (!is_holder(lease))
        json_put_text(renewed, "spec.acquireTime", time);
    json_put_text(renewed, HOLDER, lease->holder);
    json_put_text(renewed, "spec.renewTime", time);
    json_put(renewed, "spec.leaseDurationSeconds", json_integer(lease->duration_s));
    json_put(renewed, "metadata.labels", json_pack("{s:s}", HOST_KEY, ""));
    if (lease->owner)
        object_set_owner(renewed, lease->owner);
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
    g_autoptr(json_t) renewed = build_renewed(lease), before = lease->observed;
    g_autoptr(GError) cause = NULL;
    lease->observed = before ? remote_update(lease->remote, &lease_kind, before, renewed, &cause)
                             : remote_create(lease->remote, &lease_kind, renewed, &cause);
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
    g_autoptr(json_t) released = json_deep_copy(lease->observed);
    json_put(released, HOLDER, NULL);
    json_decref(remote_update(lease->remote, &lease_kind, lease->observed, released, NULL));
}

void lease_clear(Lease *lease)
{
    g_clear_pointer(&lease->observed, json_decref);
}
