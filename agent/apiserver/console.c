#include "agent/apiserver/console.h"

#include "api/console.h"
#include "api/failure.h"
#include "base/error.h"
#include "vm/libvirt/serial.h"

enum {
    CHUNK_BYTES = 16 * 1024,
    /* Output beyond this is dropped, because a slow client must not block the guest. */
    MAX_OUTPUT_BYTES = 256 * 1024,
    /* How long a client has to read the last frames. */
    LINGER_S = 30,
};

/* The data of a session's jobs, which run one at a time. */
typedef struct {
    const char *uri;
    char *uid;
    gboolean force;
    Timer *timer;
    Serial *serial;
    GByteArray *input;
} Port;

typedef struct {
    Consoles *consoles;
    ConsoleClient *client;
    Port port;
    gboolean has_job;
    gboolean is_listening;
    gboolean is_skipping;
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

static const JobType open_job = { POOL_CONSOLE, run_open, keep_port };
static const JobType write_job = { POOL_CONSOLE, run_write, keep_port };
static const JobType close_job = { POOL_CONSOLE, run_close, keep_port };

/* `cause` is NULL if the client has disconnected. Its remaining input is then still delivered. */
static void session_end(Session *session, const GError *cause)
{
    if (session->ended_us)
        return;
    session->ended_us = g_get_monotonic_time();
    if (session->is_listening)
        serial_stop_listening(session->port.serial);
    session->is_listening = FALSE;
    timer_set(session->port.timer, 0);
    if (!cause)
        return;
    g_autoptr(json_t) status = failure_from_error(cause, NULL);
    g_autofree char *text = json_print(status);
    frame_append(session->client->output, FRAME_END, text, (guint16)strlen(text));
    g_byte_array_set_size(session->client->input, 0);
    session->client->input_ended = TRUE;
}

static void session_fail(Session *session, ErrorCode code, const char *message)
{
    g_autoptr(GError) cause = g_error_new_literal(DVP_ERROR, (int)code, message);
    session_end(session, cause);
}

static void on_job_end(Job *finished, gpointer owner)
{
    g_autoptr(Job) job = finished;
    Session *session = owner;
    session->has_job = FALSE;
    /* A failed write is ignored, because the next read gives a better error. */
    if (job->type == &open_job && job->error) {
        session_end(session, job->error);
    } else if (job->type == &open_job && !session->ended_us) {
        serial_listen(session->port.serial);
        session->is_listening = TRUE;
        frame_append(session->client->output, FRAME_ATTACHED, NULL, 0);
    }
    timer_set(session->port.timer, 0);
}

static void submit(Session *session, const JobType *type)
{
    session->has_job = TRUE;
    workers_submit(session->consoles->runtime->workers,
                   job_new(type, &session->port, on_job_end, session));
}

static void read_output(Session *session)
{
    GByteArray *output = session->client->output;
    g_autoptr(GError) error = NULL;
    char bytes[CHUNK_BYTES];
    gssize length;
    while ((length = serial_read(session->port.serial, bytes, sizeof bytes, &error)) > 0) {
        /* One long gap is easier to read than many short ones. */
        gboolean skip = output->len > (session->is_skipping ? 0 : MAX_OUTPUT_BYTES);
        if (!skip)
            frame_append(output, FRAME_OUTPUT, bytes, (guint16)length);
        else if (!session->is_skipping)
            frame_append(output, FRAME_SKIPPED, NULL, 0);
        session->is_skipping = skip;
    }
    if (error)
        session_end(session, error);
}

static void start_next_job(Session *session)
{
    GByteArray *input = session->client->input;
    if (session->has_job || !session->port.serial)
        return;
    if (input->len) {
        g_byte_array_append(g_byte_array_set_size(session->port.input, 0), input->data, input->len);
        g_byte_array_set_size(input, 0);
        submit(session, &write_job);
    } else if (session->ended_us) {
        submit(session, &close_job);
    }
}

static void session_free(Session *session)
{
    g_queue_remove(&session->consoles->sessions, session);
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
    gboolean is_disconnected = console_client_is_disconnected(client);
    if (session->is_listening)
        read_output(session);
    /* Start a write first, to free the input buffer. */
    start_next_job(session);
    console_client_exchange(client);
    if (is_disconnected)
        session_end(session, NULL);
    start_next_job(session);
    if (!session->ended_us)
        return;

    gint64 deadline_us = session->ended_us + LINGER_S * G_TIME_SPAN_SECOND;
    if (!is_disconnected && client->output->len && g_get_monotonic_time() < deadline_us) {
        timer_set_no_later(session->port.timer, deadline_us);
        return;
    }
    console_client_close(client);
    if (!session->has_job)
        session_free(session);
}

/* Ends the VM's other sessions. Returns FALSE if one is still in use and `force` is not set. */
static gboolean evict_other_sessions(Session *session, gboolean force)
{
    for (GList *each = session->consoles->sessions.head; each; each = each->next) {
        Session *other = each->data;
        if (other == session || !g_str_equal(other->port.uid, session->port.uid))
            continue;
        if (!other->ended_us && !force && !console_client_is_disconnected(other->client))
            return FALSE;
        /* libvirt may not have released the port yet. */
        session->port.force |= other->has_job || other->is_listening;
        session_fail(other, ERROR_CONFLICT, "another session has taken over the console");
    }
    return TRUE;
}

void consoles_attach(Consoles *consoles, const Vm *vm, gboolean force, ConsoleClient *client)
{
    Session *session = g_new0(Session, 1);
    session->consoles = consoles;
    session->client = client;
    session->port = (Port){ consoles->runtime->config->libvirt_uri, g_strdup(object_uid(vm)), force,
                            timer_new(advance, session), .input = g_byte_array_new() };
    console_client_watch(client, session->port.timer);
    g_queue_push_tail(&consoles->sessions, session);

    if (consoles->sessions.length > MAX_CONSOLES) {
        session_fail(session, ERROR_UNREACHABLE,
                     "too many consoles are open on this host; close one");
    } else if (!evict_other_sessions(session, force)) {
        session_fail(session, ERROR_CONFLICT,
                     "another session has the console; take it over with --force");
    } else {
        g_autofree char *subject = object_arguments(vm);
        g_message("%s: a client is attaching to the console", subject);
        submit(session, &open_job);
    }
}

void consoles_end_all(Consoles *consoles)
{
    for (GList *each = consoles->sessions.head; each; each = each->next)
        session_fail(
            each->data, ERROR_UNREACHABLE,
            "the agent is stopping, and the VM keeps running; attach again when it is back");
}

void consoles_disconnect_all(Consoles *consoles)
{
    for (GList *each = consoles->sessions.head; each; each = each->next)
        console_client_close(((Session *)each->data)->client);
}
