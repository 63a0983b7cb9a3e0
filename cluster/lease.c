#include "cluster/lease.h"

#include "base/text.h"
#include "cluster/names.h"

#define HOLDER "spec.holderIdentity"

static gboolean is_own(const Lease *lease)
{
    return json_text_is(lease->seen, HOLDER, lease->holder);
}

static gboolean look(Lease *lease, GError **error)
{
    json_t *found = NULL;
    if (!remote_find(lease->remote, &lease_kind, lease->namespace, lease->name, &found, error))
        return FALSE;
    if (!json_same(found, lease->seen))
        lease->seen_us = g_get_monotonic_time();
    json_decref(lease->seen);
    lease->seen = found;
    return TRUE;
}

static gboolean is_held_by_another(const Lease *lease)
{
    gint64 duration_s = json_integer_at(lease->seen, "spec.leaseDurationSeconds");
    return !text_is_empty(json_text_at(lease->seen, HOLDER)) && !is_own(lease) &&
           g_get_monotonic_time() - lease->seen_us < duration_s * G_TIME_SPAN_SECOND;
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
    if (is_held_by_another(lease)) {
        lease->renewed_us = 0;
        return TRUE;
    }
    gint64 sent_us = g_get_monotonic_time();
    g_autoptr(json_t) renewed = make_renewed(lease), before = lease->seen;
    lease->seen = before ? remote_update(lease->remote, &lease_kind, before, renewed, error)
                         : remote_create(lease->remote, &lease_kind, renewed, error);
    if (lease->seen)
        lease->renewed_us = sent_us;
    return lease->seen != NULL;
}

void lease_give_up(Lease *lease)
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
