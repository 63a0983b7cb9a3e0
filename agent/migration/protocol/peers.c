#include "agent/migration/protocol/peers.h"

#include "agent/runtime/reconcile.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"

enum {
    EXPIRY_CHECK_INTERVAL_S = 24 * 3600,
};

gboolean peers_is_fenced(const Peer *peer)
{
    return peer && peer->spec.fenced;
}

gboolean peers_read_certificate(const Peer *peer, Certificate *certificate, GError **error)
{
    if (!peer || peers_is_fenced(peer))
        return fail(error, ERROR_INVALID, "it is %s", peer ? "fenced" : "not a peer");
    return certificate_read(peer->spec.certificate, certificate, error) &&
           certificate_check_time(certificate, error);
}

const Peer *peers_find_by_fingerprint(const Runtime *runtime, const char *fingerprint)
{
    g_autoptr(GPtrArray) peers = store_list(runtime->store, KIND_PEER, NULL);
    for (guint i = 0; i < peers->len; i++) {
        const Peer *peer = peers->pdata[i];
        if (object_is_observed(peer) && !text_equal(peer->status.fingerprint, fingerprint))
            continue;
        g_auto(Certificate) certificate = { 0 };
        if (peers_read_certificate(peer, &certificate, NULL) &&
            g_strcmp0(certificate.fingerprint, fingerprint) == 0)
            return peer;
    }
    return NULL;
}

void peers_record_taken(const Runtime *runtime, const Peer *peer, const char *id)
{
    g_autoptr(Peer) updated = as_peer(object_copy(peer));
    texts_add(&updated->status.taken, id);
    store_put(runtime->store, updated);
}

GPtrArray *peers_select(const Runtime *runtime, const TextMap *selector)
{
    const char *name = map_get(selector, HOST_NAME_LABEL);
    g_autoptr(GPtrArray) peers = store_list(runtime->store, KIND_PEER, NULL);
    GPtrArray *selected = object_array_new();
    for (guint i = 0; i < peers->len; i++) {
        const Peer *peer = peers->pdata[i];
        if (!object_is_deleting(peer) &&
            (name ? g_str_equal(name, object_name(peer)) : !peers_is_fenced(peer)))
            g_ptr_array_add(selected, object_ref(peer));
    }
    return selected;
}

static void reconcile_peer(ReconcileContext *ctx)
{
    g_auto(Certificate) certificate = { 0 };
    g_autoptr(GError) error = NULL;
    if (certificate_read(ctx->peer->spec.certificate, &certificate, &error))
        certificate_check_time(&certificate, &error);
    text_set(&ctx->peer->status.fingerprint, certificate.fingerprint);
    text_take(&ctx->peer->status.expires_at, clock_format(certificate.valid_until_s));

    if (peers_is_fenced(ctx->peer))
        status_report(ctx->object, REASON_FENCED, NULL, "it is declared to be off for good");
    else if (error)
        status_report(ctx->object, REASON_CERTIFICATE_NOT_VALID,
                      "Check the clocks. Or restart its agent, and run dvpnode peer add again.",
                      "%s", error->message);
    else
        status_report(ctx->object, REASON_READY, NULL, "its certificate is trusted");
    condition_set_from_summary(ctx->object, "Ready", ctx->peer->status.phase == PHASE_READY);
    task_requeue_after(ctx->task, EXPIRY_CHECK_INTERVAL_S);
}

/* A different host under the same Peer name would respond that it never took the VM. */
static void admit_peer(const AdmissionContext *ctx, const Peer *before, const Peer *after,
                       Problems *problems)
{
    g_autofree char *key = object_key(after);
    if (before && !text_equal(before->spec.certificate, after->spec.certificate) &&
        relations_is_taken(ctx->runtime->relations, key, NULL))
        problems_add(problems, SEVERITY_ERROR, "spec.certificate",
                     "cannot be changed while a migration with this peer is unsettled; see dvpnode "
                     "get migrations");
}

const Reconciler peer_reconciler = { .admit = admit_peer, .reconcile = reconcile_peer };
