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
    const Visit *visit;
    const char *id, *file_name;
    json_t *request;
    GError *error;
    Welcome *welcome;
    Reception *reception;
    CustodyEvent event, answer;
    char *cause;
} Matter;

static void weigh_on_main(Agent *agent, gpointer data)
{
    Matter *matter = data;
    g_autoptr(GError) error = NULL;
    matter->welcome = welcome_new(agent, matter->visit->peer, matter->request);
    identity_check_qemu_folder(agent->peering->identity, &error);
    obstacles_take(matter->welcome->obstacles, "NotReady", &error);
}

static json_t *check(Matter *matter)
{
    door_send_in(matter->visit->door, weigh_on_main, matter);
    welcome_look_at_host(matter->welcome);
    return json_pack("{s:O, s:I}", "obstacles", matter->welcome->obstacles, "freeMemoryBytes",
                     (json_int_t)matter->welcome->free_memory_bytes);
}

/* The objects may have changed while the host was looked at, so they are weighed again. */
static void reserve_on_main(Agent *agent, gpointer data)
{
    Matter *matter = data;
    welcome_free(matter->welcome);
    matter->welcome = welcome_new(agent, matter->visit->peer, matter->request);
    if (json_array_size(matter->welcome->obstacles) ||
        !record_reserve(agent, matter->id, matter->welcome, &matter->error))
        return;
    matter->reception = reception_new(g_steal_pointer(&matter->welcome), agent->peering->identity);
    g_hash_table_insert(agent->peering->receptions, g_strdup(matter->id),
                        g_atomic_rc_box_acquire(matter->reception));
}

static json_t *offer(Matter *matter)
{
    json_decref(check(matter));
    if (!json_array_size(matter->welcome->obstacles))
        door_send_in(matter->visit->door, reserve_on_main, matter);
    if (matter->reception)
        return json_pack("{s:o}", "wanted", reception_list_wanted(matter->reception));
    return matter->error ? NULL : json_pack("{s:O}", "obstacles", matter->welcome->obstacles);
}

/* Another peer's is none of its business, and must not be told as gone either. */
static json_t *find_record(const Agent *agent, Matter *matter)
{
    json_t *record = store_find(agent->store, KIND_MIGRATION, NULL, matter->id);
    if (!record || (json_text_is(record, "spec.peer", object_name(matter->visit->peer)) &&
                    !record_is_outgoing(record)))
        return record;
    fail(&matter->error, ERROR_FORBIDDEN, "that migration is not the caller's");
    return NULL;
}

static void find_reception_on_main(Agent *agent, gpointer data)
{
    Matter *matter = data;
    json_t *record = find_record(agent, matter);
    Reception *reception = g_hash_table_lookup(agent->peering->receptions, matter->id);
    const char *cause = json_text_at(record, "status.failure.message");
    if (reception && record && record_step(record) == STEP_RECEIVING) {
        reception->heard_us = g_get_monotonic_time();
        matter->reception = g_atomic_rc_box_acquire(reception);
    } else if (!matter->error) {
        fail(&matter->error, ERROR_CONFLICT, "it has given the migration up%s%s", cause ? ": " : "",
             cause ? cause : "");
    }
}

static gboolean find_reception(Matter *matter)
{
    door_send_in(matter->visit->door, find_reception_on_main, matter);
    return matter->reception != NULL;
}

static json_t *keep(Matter *matter)
{
    return find_reception(matter) ? json_object() : NULL;
}

static json_t *write_piece(Matter *matter)
{
    gint64 offset = 0;
    const char *text = matter->visit->offset;
    if (!text || !g_ascii_string_to_signed(text, 10, 0, G_MAXINT64, &offset, NULL))
        fail(&matter->error, ERROR_BAD_REQUEST, "offset must be a whole number");
    return !matter->error && find_reception(matter) &&
                   reception_write(matter->reception, matter->file_name, offset,
                                   matter->visit->body, &matter->error)
               ? json_object()
               : NULL;
}

static json_t *end_file(Matter *matter)
{
    return find_reception(matter) &&
                   reception_end_file(matter->reception, matter->file_name, &matter->error)
               ? json_object()
               : NULL;
}

static json_t *prepare(Matter *matter)
{
    return find_reception(matter)
               ? reception_prepare(matter->reception, matter->request, &matter->error)
               : NULL;
}

static void hear_on_main(Agent *agent, gpointer data)
{
    Matter *matter = data;
    json_t *record = find_record(agent, matter);
    if (matter->error)
        return;
    if (matter->event == ON_FORGET && record)
        record_note_downtime(agent, record, json_at(matter->request, "downtimeMilliseconds"));
    if (record && !record_hear(agent, record, matter->event, matter->cause, &matter->error))
        return;

    record = find_record(agent, matter);
    matter->answer = custody_answer(record_step(record));
    json_t *peer = store_find(agent->store, KIND_PEER, NULL, object_name(matter->visit->peer));
    if (matter->answer == ON_GONE && matter->event != ON_FORGET &&
        peers_has_taken(peer, matter->id))
        matter->answer = ON_TAKEN;
    g_free(matter->cause);
    matter->cause = g_strdup(json_text_at(record, "status.failure.message"));
}

static json_t *hear(Matter *matter, CustodyEvent event)
{
    matter->event = event;
    door_send_in(matter->visit->door, hear_on_main, matter);
    return matter->error ? NULL
                         : json_pack("{s:s, s:s*}", "answer", custody_answer_name(matter->answer),
                                     "cause", matter->cause);
}

static json_t *commit(Matter *matter)
{
    gboolean is_whole = find_reception(matter) &&
                        reception_finish(matter->reception, json_text_at(matter->request, "cookie"),
                                         &matter->error);
    matter->cause = matter->error ? g_utf8_make_valid(matter->error->message, -1) : NULL;
    g_clear_error(&matter->error);
    json_t *answer = hear(matter, is_whole ? ON_COMMIT : ON_GIVE_UP);
    if (answer && is_whole && matter->answer == ON_TAKEN)
        reception_resume(matter->reception);
    return answer;
}

static json_t *abort_migration(Matter *matter)
{
    return hear(matter, ON_ABORT);
}

static json_t *forget(Matter *matter)
{
    return hear(matter, ON_FORGET);
}

static const struct {
    const char *method, *pattern;
    json_t *(*answer)(Matter *matter);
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

json_t *visit_answer(const Visit *visit, GError **error)
{
    size_t i = g_str_is_ascii(visit->path) ? 0 : G_N_ELEMENTS(routes);
    while (i < G_N_ELEMENTS(routes) && !(g_str_equal(routes[i].method, visit->method) &&
                                         text_matches(visit->path, routes[i].pattern)))
        i++;
    if (i == G_N_ELEMENTS(routes)) {
        fail(error, ERROR_NOT_FOUND,
             "this port serves only migrations, as of " PEER_API
             "; if the hosts have different versions of dvpnode, upgrade the older one");
        return NULL;
    }

    g_auto(GStrv) words = g_strsplit(visit->path, "/", -1);
    Matter matter = { visit, words[3], strrchr(visit->path, '/') + 1 };
    if (g_str_equal(visit->method, "POST"))
        matter.request = visit->body->len
                             ? json_parse(visit->body->str, visit->body->len, &matter.error)
                             : json_object();
    json_t *answer = matter.error ? NULL : routes[i].answer(&matter);
    if (matter.error)
        g_propagate_error(error, matter.error);
    json_decref(matter.request);
    g_clear_pointer(&matter.welcome, welcome_free);
    g_clear_pointer(&matter.reception, reception_unref);
    g_free(matter.cause);
    return answer;
}
