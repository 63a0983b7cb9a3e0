#include "cluster/runtime/lease.h"

#include "base/error.h"
#include "base/text.h"
#include "cluster/objects/names.h"

#define HOLDER "spec.holderIdentity"

static gboolean is_own(const Lease *lease)
{
    return json_text_is(lease->seen, HOLDER, lease->holder);
}

static gint64 foreign_duration_us(const Lease *lease, const json_t *seen)
{
    return text_is_empty(json_text_at(seen, HOLDER)) || json_text_is(seen, HOLDER, lease->holder)
               ? 0
               : json_integer_at(seen, "spec.leaseDurationSeconds") * G_TIME_SPAN_SECOND;
}

static gboolean look(Lease *lease, GError **error)
{
    json_t *found = NULL;
    if (!remote_find(lease->remote, &lease_kind, lease->namespace, lease->name, &found, error))
        return FALSE;
    /* The holder of one that has been deleted learns of that only at its next renewal. */
    if ((found || lease->seen) && !json_same(found, lease->seen))
        lease->taken_until_us =
            g_get_monotonic_time() + foreign_duration_us(lease, found ? found : lease->seen);
    json_decref(lease->seen);
    lease->seen = found;
    return TRUE;
}

static json_t *make_renewed(const Lease *lease)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *time = g_date_time_format(now, "%Y-%m-%dT%H:%M:%S.%fZ");
    json_t *renewed = lease->seen ? json_deep_copy(lease->seen)
                                  : cluster_object_new(&lease_kind, lease->namespace, lease->name);
    if (!is_own(lease))
        json_put_text(renewed, "spec.acquireTime", time);
    json_put_text(renewed, HOLDER, lease->holder);
    json_put_text(renewed, "spec.renewTime", time);
    json_put(renewed, "spec.leaseDurationSeconds", json_integer(lease->duration_s));
    json_put(renewed, "metadata.labels", json_pack("{s:s}", HOST_KEY, ""));
    if (lease->owner)
        object_set_owner(renewed, lease->owner);
    return renewed;
}

gboolean lease_try(Lease *lease, GError **error)
{
    if (!is_own(lease) && !look(lease, error))
        return FALSE;
    gint64 sent_us = g_get_monotonic_time();
    if (!is_own(lease)) {
        lease->renewed_us = 0;
        if (sent_us < lease->taken_until_us)
            return TRUE;
        lease->term++;
    }
    g_autoptr(json_t) renewed = make_renewed(lease), before = lease->seen;
    g_autoptr(GError) cause = NULL;
    lease->seen = before ? remote_update(lease->remote, &lease_kind, before, renewed, &cause)
                         : remote_create(lease->remote, &lease_kind, renewed, &cause);
    if (lease->seen) {
        lease->renewed_us = sent_us;
        return TRUE;
    }
    if (error_is(cause, ERROR_CONFLICT) || error_is(cause, ERROR_NOT_FOUND))
        lease->renewed_us = 0;
    g_propagate_error(error, g_steal_pointer(&cause));
    return FALSE;
}

void lease_resign(Lease *lease)
{
    if (!is_own(lease))
        return;
    g_autoptr(json_t) released = json_deep_copy(lease->seen);
    json_put(released, HOLDER, NULL);
    json_decref(remote_update(lease->remote, &lease_kind, lease->seen, released, NULL));
}

void lease_clear(Lease *lease)
{
    g_clear_pointer(&lease->seen, json_decref);
}
