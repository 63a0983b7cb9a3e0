#include "agent/migration/protocol/peers.h"

#include "agent/runtime/reconcile.h"
#include "base/clock.h"
#include "base/error.h"

enum {
    EXPIRY_CHECK_INTERVAL_S = 24 * 3600,
};

gboolean peers_is_fenced(const json_t *peer)
{
    return json_is_true(json_at(peer, "spec.fenced"));
}

gboolean peers_read_certificate(const json_t *peer, Certificate *certificate, GError **error)
{
    if (!peer || peers_is_fenced(peer))
        return fail(error, ERROR_INVALID, "it is %s", peer ? "fenced" : "not a peer");
    return certificate_read(json_text_at(peer, "spec.certificate"), certificate, error) &&
           certificate_check_time(certificate, error);
}

json_t *peers_find_by_fingerprint(const Agent *agent, const char *fingerprint)
{
    g_autoptr(GPtrArray) peers = store_list(agent->store, KIND_PEER, NULL);
    for (guint i = 0; i < peers->len; i++) {
        json_t *peer = peers->pdata[i];
        if (object_is_observed(peer) && !json_text_is(peer, "status.fingerprint", fingerprint))
            continue;
        g_auto(Certificate) certificate = { 0 };
        if (peers_read_certificate(peer, &certificate, NULL) &&
            g_strcmp0(certificate.fingerprint, fingerprint) == 0)
            return peer;
    }
    return NULL;
}

void peers_record_taken(const Agent *agent, const json_t *peer, const char *id)
{
    g_autoptr(json_t) updated = json_deep_copy(peer);
    json_array_append_new(json_ensure_array(updated, "status.taken"), json_string(id));
    store_put(agent->store, updated);
}

gboolean peers_has_taken(const json_t *peer, const char *id)
{
    return json_array_has_text(json_at(peer, "status.taken"), id);
}

json_t *peers_select(const Agent *agent, const json_t *selector)
{
    const char *name = json_string_value(json_object_get(selector, HOST_NAME_LABEL));
    g_autoptr(GPtrArray) peers = store_list(agent->store, KIND_PEER, NULL);
    json_t *selected = json_array();
    for (guint i = 0; i < peers->len; i++) {
        json_t *peer = peers->pdata[i];
        if (!object_is_deleting(peer) &&
            (name ? g_str_equal(name, object_name(peer)) : !peers_is_fenced(peer)))
            json_array_append(selected, peer);
    }
    return selected;
}

static void reconcile_peer(ReconcileContext *ctx)
{
    g_auto(Certificate) certificate = { 0 };
    g_autoptr(GError) error = NULL;
    if (certificate_read(json_text_at(ctx->object, "spec.certificate"), &certificate, &error))
        certificate_check_time(&certificate, &error);
    g_autofree char *expires = clock_format(certificate.valid_until_s);
    json_put_text(ctx->status, "fingerprint", certificate.fingerprint);
    json_put_text(ctx->status, "expiresAt", expires);

    if (peers_is_fenced(ctx->object))
        status_report(ctx->status, "Fenced", "Fenced", NULL, "it is declared to be off for good");
    else if (error)
        status_report(ctx->status, "Failed", "CertificateNotValid",
                      "Check the clocks. Or restart its agent, and run dvpnode peer add again.",
                      "%s", error->message);
    else
        status_report(ctx->status, "Ready", "Ready", NULL, "its certificate is trusted");
    condition_set_from_summary(ctx->status, "Ready", json_text_is(ctx->status, "phase", "Ready"));
    task_requeue_after(ctx->task, EXPIRY_CHECK_INTERVAL_S);
}

/* A different host under the same Peer name would respond that it never took the VM. */
static void admit_peer(const Agent *agent, const json_t *before, const json_t *after,
                       Problems *problems)
{
    g_autofree char *key = object_key(after);
    if (before && !json_same_at(before, after, "spec.certificate") &&
        relations_is_taken(agent->relations, key, NULL))
        problems_add(problems, SEVERITY_ERROR, "spec.certificate",
                     "cannot be changed while a migration with this peer is unsettled; see dvpnode "
                     "get migrations");
}

const Reconciler peer_reconciler = { .admit = admit_peer, .reconcile = reconcile_peer };
