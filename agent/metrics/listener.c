#include "agent/metrics/listener.h"

#include "agent/config/listen_address.h"
#include "agent/http/daemon.h"
#include "agent/metrics/exposition.h"
#include "base/error.h"

enum {
    MAX_CONNECTIONS = 32,
    IDLE_TIMEOUT_S = 10,
};

struct MetricsListener {
    BodyStream (*scrape)(gpointer data);
    gpointer data;
    HttpDaemon http;
};

/* Responding in the first callback makes libmicrohttpd skip the body and close the connection. */
static enum MHD_Result on_request(void *data, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version G_GNUC_UNUSED,
                                  const char *bytes G_GNUC_UNUSED, size_t *length G_GNUC_UNUSED,
                                  void **state G_GNUC_UNUSED)
{
    static char error_body[] = "this port serves only GET " METRICS_PATH "\n";
    MetricsListener *listener = data;
    unsigned status = !g_str_equal(path, METRICS_PATH) ? MHD_HTTP_NOT_FOUND
                      : !g_str_equal(method, "GET")    ? MHD_HTTP_METHOD_NOT_ALLOWED
                                                       : MHD_HTTP_OK;
    struct MHD_Response *reply =
        status == MHD_HTTP_OK ? http_daemon_open_stream(&listener->http, connection,
                                                        listener->scrape(listener->data), 0)
                              : MHD_create_response_from_buffer(strlen(error_body), error_body,
                                                                MHD_RESPMEM_PERSISTENT);
    MHD_add_response_header(reply, "Content-Type",
                            status == MHD_HTTP_OK ? EXPOSITION_CONTENT_TYPE : "text/plain");
    MHD_add_response_header(reply, "Allow", "GET");
    enum MHD_Result result = MHD_queue_response(connection, status, reply);
    MHD_destroy_response(reply);
    return result;
}

/* At its connection limit libmicrohttpd stops accepting, until it is run again after a close. */
static void on_connection(void *listener, struct MHD_Connection *connection G_GNUC_UNUSED,
                          void **state G_GNUC_UNUSED, enum MHD_ConnectionNotificationCode code)
{
    if (code == MHD_CONNECTION_NOTIFY_CLOSED)
        metrics_listener_notify(listener);
}

MetricsListener *metrics_listener_start(const char *address, BodyStream (*scrape)(gpointer data),
                                        gpointer data, GError **error)
{
    int port = listen_address_open("[metrics] listen", address, error);
    if (port < 0)
        return NULL;
    g_autofree MetricsListener *listener = g_new(MetricsListener, 1);
    *listener = (MetricsListener){ scrape, data };
    // clang-format off
    struct MHD_Daemon *daemon = MHD_start_daemon(
        MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, on_request, listener,
        MHD_OPTION_LISTEN_SOCKET, port,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)MAX_CONNECTIONS,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_TIMEOUT_S,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, listener,
        MHD_OPTION_END);
    // clang-format on
    if (!daemon) {
        fail_errno(error, "cannot serve HTTP on %s", address);
        return NULL;
    }
    http_daemon_start(&listener->http, daemon);
    g_message("serving metrics at http://%s" METRICS_PATH, address);
    return g_steal_pointer(&listener);
}

void metrics_listener_stop(MetricsListener *listener)
{
    http_daemon_stop(&listener->http);
    g_free(listener);
}

void metrics_listener_notify(MetricsListener *listener)
{
    timer_set(listener->http.pump, 0);
}
