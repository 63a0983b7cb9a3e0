/* All that a peer can ask for. Functions whose names end in `_on_main` are errands; see
 * peer_server.h. */
#include "agent/migration/target/peer_requests.h"
#include "agent/migration/protocol/blockers.h"
#include "agent/migration/protocol/peering.h"
#include "agent/migration/protocol/peers.h"
#include "agent/migration/source/peer_client.h"
#include "agent/migration/target/incoming.h"
#include "agent/migration/target/reconcile.h"
#include "base/error.h"
#include "base/text.h"

#define MIGRATION PEER_API "/migrations/" UID_PATTERN

typedef struct {
    const PeerRequest *request;
    const char *id, *file_name;
    json_t *body;
    GError *error;
    IncomingCheck *check;
    IncomingMigration *incoming;
    MigrationEvent event, answer;
    char *cause;
} PeerRequestContext;

static void weigh_on_main(Agent *agent, gpointer data)
{
    PeerRequestContext *matter = data;
    g_autoptr(GError) error = NULL;
    matter->check = incoming_check_new(agent, matter->request->peer, matter->body);
    identity_check_qemu_dir(agent->peering->identity, &error);
    blockers_add_error(matter->check->blockers, "NotReady", &error);
}

static json_t *check(PeerRequestContext *matter)
{
    peer_server_invoke_on_main(matter->request->server, weigh_on_main, matter);
    incoming_check_host(matter->check);
    return json_pack("{s:O, s:I}", "obstacles", matter->check->blockers, "freeMemoryBytes",
                     (json_int_t)matter->check->free_memory_bytes);
}

/* The objects may have changed while the host was looked at, so they are weighed again. */
static void reserve_on_main(Agent *agent, gpointer data)
{
    PeerRequestContext *matter = data;
    incoming_check_free(matter->check);
    matter->check = incoming_check_new(agent, matter->request->peer, matter->body);
    if (json_array_size(matter->check->blockers) ||
        !migration_begin_incoming(agent, matter->id, matter->check, &matter->error))
        return;
    matter->incoming = incoming_new(g_steal_pointer(&matter->check), agent->peering->identity);
    g_hash_table_insert(agent->peering->incoming_migrations, g_strdup(matter->id),
                        g_atomic_rc_box_acquire(matter->incoming));
}

static json_t *offer(PeerRequestContext *matter)
{
    json_decref(check(matter));
    if (!json_array_size(matter->check->blockers))
        peer_server_invoke_on_main(matter->request->server, reserve_on_main, matter);
    if (matter->incoming)
        return json_pack("{s:o}", "wanted", incoming_list_wanted(matter->incoming));
    return matter->error ? NULL : json_pack("{s:O}", "obstacles", matter->check->blockers);
}

/* Another peer's is none of its business, and must not be told as gone either. */
static json_t *find_record(const Agent *agent, PeerRequestContext *matter)
{
    json_t *migration = store_find(agent->store, KIND_MIGRATION, NULL, matter->id);
    if (!migration || (json_text_is(migration, "spec.peer", object_name(matter->request->peer)) &&
                       !migration_is_outgoing(migration)))
        return migration;
    fail(&matter->error, ERROR_FORBIDDEN, "that migration is not the caller's");
    return NULL;
}

static void find_reception_on_main(Agent *agent, gpointer data)
{
    PeerRequestContext *matter = data;
    json_t *migration = find_record(agent, matter);
    IncomingMigration *incoming =
        g_hash_table_lookup(agent->peering->incoming_migrations, matter->id);
    const char *cause = json_text_at(migration, "status.failure.message");
    if (incoming && migration && migration_state(migration) == MIGRATION_RECEIVING) {
        incoming->heard_us = g_get_monotonic_time();
        matter->incoming = g_atomic_rc_box_acquire(incoming);
    } else if (!matter->error) {
        fail(&matter->error, ERROR_CONFLICT, "it has given the migration up%s%s", cause ? ": " : "",
             cause ? cause : "");
    }
}

static gboolean find_reception(PeerRequestContext *matter)
{
    peer_server_invoke_on_main(matter->request->server, find_reception_on_main, matter);
    return matter->incoming != NULL;
}

static json_t *keep(PeerRequestContext *matter)
{
    return find_reception(matter) ? json_object() : NULL;
}

static json_t *write_piece(PeerRequestContext *matter)
{
    gint64 offset = 0;
    const char *text = matter->request->offset;
    if (!text || !g_ascii_string_to_signed(text, 10, 0, G_MAXINT64, &offset, NULL))
        fail(&matter->error, ERROR_BAD_REQUEST, "offset must be a whole number");
    return !matter->error && find_reception(matter) &&
                   incoming_write(matter->incoming, matter->file_name, offset,
                                  matter->request->body, &matter->error)
               ? json_object()
               : NULL;
}

static json_t *end_file(PeerRequestContext *matter)
{
    return find_reception(matter) &&
                   incoming_end_file(matter->incoming, matter->file_name, &matter->error)
               ? json_object()
               : NULL;
}

static json_t *prepare(PeerRequestContext *matter)
{
    return find_reception(matter) ? incoming_prepare(matter->incoming, matter->body, &matter->error)
                                  : NULL;
}

static void hear_on_main(Agent *agent, gpointer data)
{
    PeerRequestContext *matter = data;
    json_t *migration = find_record(agent, matter);
    if (matter->error)
        return;
    if (matter->event == ON_FORGET && migration)
        migration_record_downtime(agent, migration, json_at(matter->body, "downtimeMilliseconds"));
    if (migration &&
        !migration_handle_event(agent, migration, matter->event, matter->cause, &matter->error))
        return;

    migration = find_record(agent, matter);
    matter->answer = migration_fsm_response(migration_state(migration));
    json_t *peer = store_find(agent->store, KIND_PEER, NULL, object_name(matter->request->peer));
    if (matter->answer == ON_GONE && matter->event != ON_FORGET &&
        peers_has_taken(peer, matter->id))
        matter->answer = ON_TAKEN;
    g_free(matter->cause);
    matter->cause = g_strdup(json_text_at(migration, "status.failure.message"));
}

static json_t *hear(PeerRequestContext *matter, MigrationEvent event)
{
    matter->event = event;
    peer_server_invoke_on_main(matter->request->server, hear_on_main, matter);
    return matter->error
               ? NULL
               : json_pack("{s:s, s:s*}", "answer", migration_response_name(matter->answer),
                           "cause", matter->cause);
}

static json_t *commit(PeerRequestContext *matter)
{
    gboolean is_whole =
        find_reception(matter) &&
        incoming_finish(matter->incoming, json_text_at(matter->body, "cookie"), &matter->error);
    matter->cause = matter->error ? g_utf8_make_valid(matter->error->message, -1) : NULL;
    g_clear_error(&matter->error);
    json_t *answer = hear(matter, is_whole ? ON_COMMIT : ON_GIVE_UP);
    if (answer && is_whole && matter->answer == ON_TAKEN)
        incoming_resume(matter->incoming);
    return answer;
}

static json_t *abort_migration(PeerRequestContext *matter)
{
    return hear(matter, ON_ABORT);
}

static json_t *forget(PeerRequestContext *matter)
{
    return hear(matter, ON_FORGET);
}

static const struct {
    const char *method, *pattern;
    json_t *(*answer)(PeerRequestContext *matter);
} routes[] = {
    { "POST", "^" PEER_API "/check$", check },
    { "POST", "^" MIGRATION "/offer$", offer },
    { "PUT", "^" MIGRATION "/files/[^/]+$", write_piece },
    { "POST", "^" MIGRATION "/files/[^/]+$", end_file },
    { "POST", "^" MIGRATION "/prepare$", prepare },
    { "POST", "^" MIGRATION "/keep$", keep },
    { "POST", "^" MIGRATION "/commit$", commit },
    { "POST", "^" MIGRATION "/abort$", abort_migration },
    { "POST", "^" MIGRATION "/forget$", forget },
};

json_t *peer_request_handle(const PeerRequest *request, GError **error)
{
    size_t i = g_str_is_ascii(request->path) ? 0 : G_N_ELEMENTS(routes);
    while (i < G_N_ELEMENTS(routes) && !(g_str_equal(routes[i].method, request->method) &&
                                         text_matches(request->path, routes[i].pattern)))
        i++;
    if (i == G_N_ELEMENTS(routes)) {
        fail(error, ERROR_NOT_FOUND,
             "this port serves only migrations, as of " PEER_API
             "; if the hosts have different versions of dvpnode, upgrade the older one");
        return NULL;
    }

    g_auto(GStrv) words = g_strsplit(request->path, "/", -1);
    PeerRequestContext matter = { request, words[3], strrchr(request->path, '/') + 1 };
    if (g_str_equal(request->method, "POST"))
        matter.body = request->body->len
                          ? json_parse(request->body->str, request->body->len, &matter.error)
                          : json_object();
    json_t *answer = matter.error ? NULL : routes[i].answer(&matter);
    if (matter.error)
        g_propagate_error(error, matter.error);
    json_decref(matter.body);
    g_clear_pointer(&matter.check, incoming_check_free);
    g_clear_pointer(&matter.incoming, incoming_unref);
    g_free(matter.cause);
    return answer;
}
