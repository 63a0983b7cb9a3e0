#include "cli/common/host.h"

#include "base/error.h"
#include "cli/common/edit.h"
#include "cli/common/targets.h"

json_t *host_fetch(Client *client, GError **error)
{
    g_autoptr(json_t) hosts = targets_list(client, KIND_HOST, NULL, error);
    if (hosts && !json_array_size(hosts))
        fail(error, ERROR_NOT_FOUND, "the agent has no Host object; restart it");
    return json_incref(json_array_get(hosts, 0));
}

static json_t *send_patch(Client *client, const json_t *host, const json_t *patch, GError **error)
{
    g_autofree char *path = object_path(host);
    return client_call(client, "PATCH", path, patch, NULL, error);
}

json_t *host_cordon(Client *client, GError **error)
{
    g_autoptr(json_t) host = host_fetch(client, error);
    g_autoptr(json_t) patch = json_pack("{s:{s:b}}", "spec", "unschedulable", TRUE);
    return host ? send_patch(client, host, patch, error) : NULL;
}

static json_t *list_taints(const json_t *host, gboolean drained)
{
    g_autoptr(json_t) taints = json_array();
    size_t i;
    json_t *taint;
    json_array_foreach (json_at(host, "spec.taints"), i, taint)
        if (!json_text_is(taint, "key", DRAINED_TAINT) ||
            !json_text_is(taint, "effect", "NoExecute"))
            json_array_append(taints, taint);
    if (drained)
        json_array_append_new(taints,
                              json_pack("{s:s, s:s}", "key", DRAINED_TAINT, "effect", "NoExecute"));
    return json_array_size(taints) ? json_incref(taints) : json_null();
}

/* A merge patch replaces the whole list, so it must apply only to the version that was read. */
static gboolean edit_taints(const json_t *host, Edit *edit, gconstpointer data,
                            GError **error G_GNUC_UNUSED)
{
    gboolean drained = *(const gboolean *)data;
    object_set_version(edit->patch, object_version(host));
    json_put(edit->patch, "spec.taints", list_taints(host, drained));
    if (!drained)
        json_put(edit->patch, "spec.unschedulable", json_null());
    return TRUE;
}

static json_t *set_drained(Client *client, gboolean drained, GError **error)
{
    g_autoptr(json_t) host = host_fetch(client, error);
    return host ? edit_object(client, host, edit_taints, &drained, error) : NULL;
}

json_t *host_taint(Client *client, GError **error)
{
    return set_drained(client, TRUE, error);
}

json_t *host_uncordon(Client *client, GError **error)
{
    return set_drained(client, FALSE, error);
}
