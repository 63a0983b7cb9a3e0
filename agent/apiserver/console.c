#include "agent/apiserver/console.h"

#include "api/console.h"
#include "api/failure.h"
#include "base/error.h"
#include "vm/libvirt/serial.h"

enum {
    CHUNK_BYTES = 16 * 1024,
    /* Past this, output is left out: a slow client must not hold up the guest. */
    MAX_OUTPUT_BYTES = 256 * 1024,
    /* How long a client has to read the last frames. */
    FAREWELL_S = 30,
};

/* What the workers get. One job runs at a time. */
typedef struct {
    const char *uri;
    char *uid;
    gboolean force;
    Timer *timer;
    Serial *serial;
    GByteArray *input;
} Port;

typedef struct {
    Consoles *all;
    ConsoleClient *client;
    Port port;
    gboolean has_job;
    gboolean listens;
    gboolean skips;
    gint64 ended_us;
} Session;

static gboolean run_open(gpointer data, GCancellable *cancellable G_GNUC_UNUSED, GError **error)
{
    Port *port = data;
    port->serial = serial_open(port->uri, port->uid, port->force, port->timer, error);
    return port->serial != NULL;
}

static gboolean run_write(gpointer data, GCancellable *cancellable G_GNUC_UNUSED, GError **error)
{
    Port *port = data;
    return serial_write(port->serial, port->input->data, port->input->len, error);
}

static gboolean run_close(gpointer data, GCancellable *cancellable G_GNUC_UNUSED,
                          GError **error G_GNUC_UNUSED)
{
    Port *port = data;
    g_clear_pointer(&port->serial, serial_close);
    return TRUE;
}

static void keep_port(gpointer port G_GNUC_UNUSED)
{
}

static const JobType opening = { POOL_CONSOLE, run_open, keep_port };
static const JobType writing = { POOL_CONSOLE, run_write, keep_port };
static const JobType closing = { POOL_CONSOLE, run_close, keep_port };

/* `cause` is NULL if the client has left. What it typed last is then still passed on. */
static void end(Session *session, const GError *cause)
{
    if (session->ended_us)
        return;
    session->ended_us = g_get_monotonic_time();
    if (session->listens)
        serial_stop_listening(session->port.serial);
    session->listens = FALSE;
    timer_set(session->port.timer, 0);
    if (!cause)
        return;
    g_autoptr(json_t) status = failure_from_error(cause, NULL);
    g_autofree char *text = json_print(status);
    frame_append(session->client->output, FRAME_END, text, (guint16)strlen(text));
    g_byte_array_set_size(session->client->input, 0);
    session->client->input_ended = TRUE;
}

static void end_with(Session *session, ErrorCode code, const char *message)
{
    g_autoptr(GError) cause = g_error_new_literal(DVP_ERROR, (int)code, message);
    end(session, cause);
}

static void on_job_end(Job *finished, gpointer owner)
{
    g_autoptr(Job) job = finished;
    Session *session = owner;
    session->has_job = FALSE;
    /* When a write fails, the next read tells better why. */
    if (job->type == &opening && job->error) {
        end(session, job->error);
    } else if (job->type == &opening && !session->ended_us) {
        serial_listen(session->port.serial);
        session->listens = TRUE;
        frame_append(session->client->output, FRAME_ATTACHED, NULL, 0);
    }
    timer_set(session->port.timer, 0);
}

static void submit(Session *session, const JobType *type)
{
    session->has_job = TRUE;
    workers_submit(session->all->agent->workers,
                   job_new(type, &session->port, on_job_end, session));
}

static void take_output(Session *session)
{
    GByteArray *output = session->client->output;
    g_autoptr(GError) error = NULL;
    char bytes[CHUNK_BYTES];
    gssize length;
    while ((length = serial_read(session->port.serial, bytes, sizeof bytes, &error)) > 0) {
        /* One long gap is easier to read than many short ones. */
        gboolean skips = output->len > (session->skips ? 0 : MAX_OUTPUT_BYTES);
        if (!skips)
            frame_append(output, FRAME_OUTPUT, bytes, (guint16)length);
        else if (!session->skips)
            frame_append(output, FRAME_SKIPPED, NULL, 0);
        session->skips = skips;
    }
    if (error)
        end(session, error);
}

static void start_next_job(Session *session)
{
    GByteArray *input = session->client->input;
    if (session->has_job || !session->port.serial)
        return;
    if (input->len) {
        g_byte_array_append(g_byte_array_set_size(session->port.input, 0), input->data, input->len);
        g_byte_array_set_size(input, 0);
        submit(session, &writing);
    } else if (session->ended_us) {
        submit(session, &closing);
    }
}

static void session_free(Session *session)
{
    g_queue_remove(&session->all->sessions, session);
    console_client_free(session->client);
    timer_free(session->port.timer);
    g_byte_array_unref(session->port.input);
    g_free(session->port.uid);
    g_free(session);
}

static void advance(gpointer data)
{
    Session *session = data;
    ConsoleClient *client = session->client;
    gboolean has_left = console_client_is_disconnected(client);
    if (session->listens)
        take_output(session);
    /* First, to make room for more input. */
    start_next_job(session);
    console_client_exchange(client);
    if (has_left)
        end(session, NULL);
    start_next_job(session);
    if (!session->ended_us)
        return;

    gint64 last_us = session->ended_us + FAREWELL_S * G_TIME_SPAN_SECOND;
    if (!has_left && client->output->len && g_get_monotonic_time() < last_us) {
        timer_set_no_later(session->port.timer, last_us);
        return;
    }
    console_client_close(client);
    if (!session->has_job)
        session_free(session);
}

/* Returns FALSE if another session keeps the port. */
static gboolean make_way(Session *session, gboolean takes_over)
{
    for (GList *each = session->all->sessions.head; each; each = each->next) {
        Session *other = each->data;
        if (other == session || !g_str_equal(other->port.uid, session->port.uid))
            continue;
        if (!other->ended_us && !takes_over && !console_client_is_disconnected(other->client))
            return FALSE;
        /* libvirt may not have let go of it yet. */
        session->port.force |= other->has_job || other->listens;
        end_with(other, ERROR_CONFLICT, "another session has taken over the console");
    }
    return TRUE;
}

void consoles_attach(Consoles *consoles, const json_t *vm, gboolean takes_over,
                     ConsoleClient *client)
{
    Session *session = g_new0(Session, 1);
    session->all = consoles;
    session->client = client;
    session->port = (Port){ consoles->agent->config->libvirt_uri, g_strdup(object_uid(vm)),
                            takes_over, timer_new(advance, session), .input = g_byte_array_new() };
    console_client_watch(client, session->port.timer);
    g_queue_push_tail(&consoles->sessions, session);

    if (consoles->sessions.length > MAX_CONSOLES) {
        end_with(session, ERROR_UNREACHABLE, "too many consoles are open on this host; leave one");
    } else if (!make_way(session, takes_over)) {
        end_with(session, ERROR_CONFLICT,
                 "another session has the console; take it over with --force");
    } else {
        g_autofree char *subject = object_arguments(vm);
        g_message("%s: a client is attaching to the console", subject);
        submit(session, &opening);
    }
}

void consoles_end_all(Consoles *consoles)
{
    for (GList *each = consoles->sessions.head; each; each = each->next)
        end_with(each->data, ERROR_UNREACHABLE,
                 "the agent is stopping, and the machine runs on; attach again when it is back");
}

void consoles_abandon(Consoles *consoles)
{
    for (GList *each = consoles->sessions.head; each; each = each->next)
        console_client_close(((Session *)each->data)->client);
}
