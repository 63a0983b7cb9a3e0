#include "cli/common/host.h"

#include "api/unstructured.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/common/edit.h"

Host *host_fetch(Client *client, GError **error)
{
    g_autoptr(GPtrArray) hosts = client_list_objects(client, KIND_HOST, NULL, error);
    if (hosts && hosts->len)
        return as_host(object_ref(hosts->pdata[0]));
    if (hosts)
        fail(error, ERROR_NOT_FOUND, "the agent has no Host object; restart it");
    return NULL;
}

Host *host_cordon(Client *client, GError **error)
{
    g_autoptr(Host) host = host_fetch(client, error);
    g_autoptr(json_t) patch = json_pack("{s:{s:b}}", "spec", "unschedulable", TRUE);
    return host ? as_host(client_patch_object(client, host, patch, error)) : NULL;
}

static json_t *list_taints(const Host *host, gboolean drained)
{
    g_auto(TaintList) taints = { 0 };
    list_foreach (taint, &host->spec.taints)
        if (!text_equal(taint->key, DRAINED_TAINT) || taint->effect != TAINT_EFFECT_NO_EXECUTE)
            list_append(&taints, taint);
    if (drained)
        list_append(&taints, &(Taint){ .key = DRAINED_TAINT, .effect = TAINT_EFFECT_NO_EXECUTE });
    return taints.len ? typed_to_json(&taints) : json_null();
}

/* A merge patch replaces the whole list, so it must apply only to the version that was read. */
static gboolean edit_taints(const Object *host, Edit *edit, gconstpointer data,
                            GError **error G_GNUC_UNUSED)
{
    gboolean drained = *(const gboolean *)data;
    unstructured_set_version(edit->patch, object_version(host));
    json_put(edit->patch, "spec.taints", list_taints(as_host(host), drained));
    if (!drained)
        json_put(edit->patch, "spec.unschedulable", json_null());
    return TRUE;
}

static Host *set_drained(Client *client, gboolean drained, GError **error)
{
    g_autoptr(Host) host = host_fetch(client, error);
    return host ? as_host(edit_object(client, host, edit_taints, &drained, error)) : NULL;
}

Host *host_taint(Client *client, GError **error)
{
    return set_drained(client, TRUE, error);
}

Host *host_uncordon(Client *client, GError **error)
{
    return set_drained(client, FALSE, error);
}
