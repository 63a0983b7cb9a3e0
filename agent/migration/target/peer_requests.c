/* Functions whose names end in `_on_main` run through peer_server_invoke_on_main. */
#include "agent/migration/target/peer_requests.h"
#include "agent/migration/protocol/peering.h"
#include "agent/migration/protocol/peers.h"
#include "agent/migration/source/peer_client.h"
#include "agent/migration/target/incoming.h"
#include "agent/migration/target/reconcile.h"
#include "base/error.h"
#include "base/text.h"
#include "model/migration_blockers.h"

#define MIGRATION_PATH PEER_API "/migrations/" UID_PATTERN

typedef struct {
    const PeerRequest *request;
    const char *id, *file_name;
    json_t *body;
    PeerMessage message; /* The body, unless it is an offer. */
    PeerReply reply;     /* Sent unless `error` is set. */
    GError *error;
    IncomingCheck *check;
    IncomingMigration *incoming;
    MigrationEvent event, response;
    char *cause;
} PeerRequestContext;

static void check_on_main(Peering *peering, gpointer data)
{
    PeerRequestContext *ctx = data;
    g_autoptr(GError) error = NULL;
    ctx->check = incoming_check_new(peering->host, ctx->request->peer, ctx->body);
    identity_check_qemu_dir(peering->identity, &error);
    blockers_add_error(&ctx->check->blockers, BLOCKER_NOT_READY, &error);
}

static void check_offer(PeerRequestContext *ctx)
{
    peer_server_invoke_on_main(ctx->request->server, check_on_main, ctx);
    incoming_check_host(ctx->check);
}

static void reply_with_blockers(PeerRequestContext *ctx)
{
    typed_set(&ctx->reply.obstacles, &ctx->check->blockers);
    ctx->reply.has_obstacles = TRUE;
}

static void handle_check(PeerRequestContext *ctx)
{
    check_offer(ctx);
    reply_with_blockers(ctx);
    optional_set(&ctx->reply, free_memory_bytes, ctx->check->free_memory_bytes);
}

/* Checks the offer again, because the store may have changed while the host was being checked. */
static void reserve_on_main(Peering *peering, gpointer data)
{
    PeerRequestContext *ctx = data;
    incoming_check_free(ctx->check);
    ctx->check = incoming_check_new(peering->host, ctx->request->peer, ctx->body);
    if (ctx->check->blockers.len ||
        !migration_begin_incoming(peering->host->runtime, ctx->id, ctx->check, &ctx->error))
        return;
    ctx->incoming = incoming_new(g_steal_pointer(&ctx->check), peering->identity);
    g_hash_table_insert(peering->incoming_migrations, g_strdup(ctx->id),
                        g_atomic_rc_box_acquire(ctx->incoming));
}

static void handle_offer(PeerRequestContext *ctx)
{
    check_offer(ctx);
    if (!ctx->check->blockers.len)
        peer_server_invoke_on_main(ctx->request->server, reserve_on_main, ctx);
    if (!ctx->incoming) {
        reply_with_blockers(ctx);
        return;
    }
    incoming_list_wanted(ctx->incoming, &ctx->reply.wanted);
    ctx->reply.has_wanted = TRUE;
}

/* Fails for a Migration that is not incoming from this peer, which must not be reported as Gone. */
static const Migration *find_migration(const Runtime *runtime, PeerRequestContext *ctx)
{
    const Migration *migration =
        as_migration(store_find(runtime->store, KIND_MIGRATION, NULL, ctx->id));
    if (!migration || (text_equal(migration->spec.peer, object_name(ctx->request->peer)) &&
                       !migration_is_outgoing(migration)))
        return migration;
    fail(&ctx->error, ERROR_FORBIDDEN, "that migration is not from the requesting peer");
    return NULL;
}

static void find_incoming_on_main(Peering *peering, gpointer data)
{
    PeerRequestContext *ctx = data;
    const Migration *migration = find_migration(peering->host->runtime, ctx);
    IncomingMigration *incoming = g_hash_table_lookup(peering->incoming_migrations, ctx->id);
    const char *cause = OR_EMPTY(migration)->status.failure.message;
    if (incoming && migration && migration_state(migration) == MIGRATION_STATE_RECEIVING) {
        incoming->last_request_us = g_get_monotonic_time();
        ctx->incoming = g_atomic_rc_box_acquire(incoming);
    } else if (!ctx->error) {
        fail(&ctx->error, ERROR_CONFLICT, "it has given the migration up%s%s", cause ? ": " : "",
             cause ? cause : "");
    }
}

static gboolean find_incoming(PeerRequestContext *ctx)
{
    peer_server_invoke_on_main(ctx->request->server, find_incoming_on_main, ctx);
    return ctx->incoming != NULL;
}

static void handle_keep(PeerRequestContext *ctx)
{
    find_incoming(ctx);
}

static void handle_file_chunk(PeerRequestContext *ctx)
{
    gint64 offset = 0;
    const char *text = ctx->request->offset;
    if (!text || !g_ascii_string_to_signed(text, 10, 0, G_MAXINT64, &offset, NULL))
        fail(&ctx->error, ERROR_BAD_REQUEST, "offset must be a whole number");
    else if (find_incoming(ctx))
        incoming_write(ctx->incoming, ctx->file_name, offset, ctx->request->body, &ctx->error);
}

static void handle_file_end(PeerRequestContext *ctx)
{
    if (find_incoming(ctx))
        incoming_end_file(ctx->incoming, ctx->file_name, &ctx->error);
}

static void handle_prepare(PeerRequestContext *ctx)
{
    if (find_incoming(ctx))
        incoming_prepare(ctx->incoming, &ctx->message, &ctx->reply, &ctx->error);
}

static void apply_event_on_main(Peering *peering, gpointer data)
{
    Runtime *runtime = peering->host->runtime;
    PeerRequestContext *ctx = data;
    const Migration *migration = find_migration(runtime, ctx);
    if (ctx->error)
        return;
    if (ctx->event == ON_FORGET && migration && ctx->message.has_downtime_milliseconds)
        migration_record_downtime(runtime, migration, ctx->message.downtime_milliseconds);
    if (migration &&
        !migration_handle_event(runtime, migration, ctx->event, ctx->cause, &ctx->error))
        return;

    migration = find_migration(runtime, ctx);
    ctx->response = migration_fsm_response(migration_state(migration));
    const Peer *peer =
        as_peer(store_find(runtime->store, KIND_PEER, NULL, object_name(ctx->request->peer)));
    if (ctx->response == ON_GONE && ctx->event != ON_FORGET &&
        texts_contain(&OR_EMPTY(peer)->status.taken, ctx->id))
        ctx->response = ON_TAKEN;
    text_set(&ctx->reply.answer, migration_response_name(ctx->response));
    text_set(&ctx->reply.cause, OR_EMPTY(migration)->status.failure.message);
}

static void apply_event(PeerRequestContext *ctx, MigrationEvent event)
{
    ctx->event = event;
    peer_server_invoke_on_main(ctx->request->server, apply_event_on_main, ctx);
}

static void handle_commit(PeerRequestContext *ctx)
{
    gboolean is_complete =
        find_incoming(ctx) && incoming_finish(ctx->incoming, ctx->message.cookie, &ctx->error);
    ctx->cause = ctx->error ? g_utf8_make_valid(ctx->error->message, -1) : NULL;
    g_clear_error(&ctx->error);
    apply_event(ctx, is_complete ? ON_COMMIT : ON_GIVE_UP);
    if (!ctx->error && is_complete && ctx->response == ON_TAKEN)
        incoming_resume(ctx->incoming);
}

static void handle_abort(PeerRequestContext *ctx)
{
    apply_event(ctx, ON_ABORT);
}

static void handle_forget(PeerRequestContext *ctx)
{
    apply_event(ctx, ON_FORGET);
}

static const struct {
    const char *method, *pattern;
    void (*handle)(PeerRequestContext *ctx);
} routes[] = {
    { "POST", "^" PEER_API "/check$", handle_check },
    { "POST", "^" MIGRATION_PATH "/offer$", handle_offer },
    { "PUT", "^" MIGRATION_PATH "/files/[^/]+$", handle_file_chunk },
    { "POST", "^" MIGRATION_PATH "/files/[^/]+$", handle_file_end },
    { "POST", "^" MIGRATION_PATH "/prepare$", handle_prepare },
    { "POST", "^" MIGRATION_PATH "/keep$", handle_keep },
    { "POST", "^" MIGRATION_PATH "/commit$", handle_commit },
    { "POST", "^" MIGRATION_PATH "/abort$", handle_abort },
    { "POST", "^" MIGRATION_PATH "/forget$", handle_forget },
};

json_t *peer_request_handle(const PeerRequest *request, GError **error)
{
    size_t i = g_str_is_ascii(request->path) ? 0 : G_N_ELEMENTS(routes);
    while (i < G_N_ELEMENTS(routes) && !(g_str_equal(routes[i].method, request->method) &&
                                         text_matches(request->path, routes[i].pattern)))
        i++;
    if (i == G_N_ELEMENTS(routes)) {
        fail(error, ERROR_NOT_FOUND,
             "this port serves only migrations, under " PEER_API
             "; if the hosts have different versions of dvpnode, upgrade the older one");
        return NULL;
    }

    g_auto(GStrv) segments = g_strsplit(request->path, "/", -1);
    PeerRequestContext ctx = { request, segments[3], strrchr(request->path, '/') + 1 };
    if (g_str_equal(request->method, "POST"))
        ctx.body = request->body->len
                       ? json_parse(request->body->str, request->body->len, &ctx.error)
                       : json_object();
    typed_from_json(&ctx.message, ctx.body);
    if (!ctx.error)
        routes[i].handle(&ctx);
    json_t *response = ctx.error ? NULL : typed_to_json(&ctx.reply);
    if (ctx.error)
        g_propagate_error(error, ctx.error);
    json_decref(ctx.body);
    typed_clear(&ctx.message);
    typed_clear(&ctx.reply);
    g_clear_pointer(&ctx.check, incoming_check_free);
    g_clear_pointer(&ctx.incoming, incoming_unref);
    g_free(ctx.cause);
    return response;
}
