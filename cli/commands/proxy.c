/* dvpnode proxy: serves the agent's API to kubectl on loopback, with TLS and a token. */
#include <glib-unix.h>
#include <gnutls/crypto.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include "base/error.h"
#include "cli/commands/commands.h"
#include "cli/common/kubeconfig.h"
#include "cli/output/terminal.h"
#include "client/relay.h"

#define LOOPBACK "127.0.0.1"

enum {
    /* Half of the agent's limit for writers, so that other dvpnode commands can still connect. */
    MAX_CONNECTIONS = 256,
};

static char *kubeconfig_flag;
static char *port_flag;

static const GOptionEntry own_flags[] = {
    { "kubeconfig", 0, 0, G_OPTION_ARG_FILENAME, &kubeconfig_flag,
      "Where to write the kubeconfig (default: ~/.kube/dvpnode)", "FILE" },
    { "port", 0, 0, G_OPTION_ARG_FILENAME, &port_flag,
      "The port on " LOOPBACK " (default: any free port)", "NUMBER" },
    { 0 },
};

/* If `port` is 0, it is set to the port that the kernel chose. */
static GSocket *listen_on_loopback(guint16 *port, GError **error)
{
    g_autoptr(GSocketAddress) address = g_inet_socket_address_new_from_string(LOOPBACK, *port);
    g_autoptr(GSocket) listener =
        g_socket_new(G_SOCKET_FAMILY_IPV4, G_SOCKET_TYPE_STREAM, G_SOCKET_PROTOCOL_TCP, error);
    if (!listener)
        return NULL;
    g_socket_set_listen_backlog(listener, MAX_CONNECTIONS);
    g_socket_set_blocking(listener, FALSE);
    g_autoptr(GError) cause = NULL;
    g_autoptr(GSocketAddress) bound = NULL;
    if (!g_socket_bind(listener, address, TRUE, &cause) || !g_socket_listen(listener, &cause) ||
        !(bound = g_socket_get_local_address(listener, &cause))) {
        fail(error, ERROR_FAILED, "%s; choose another --port, or leave it out", cause->message);
        return NULL;
    }
    *port = g_inet_socket_address_get_port(G_INET_SOCKET_ADDRESS(bound));
    return g_steal_pointer(&listener);
}

static char *generate_token(GError **error)
{
    guint8 random[32];
    if (gnutls_rnd(GNUTLS_RND_KEY, random, sizeof random) == 0)
        return g_compute_checksum_for_data(G_CHECKSUM_SHA256, random, sizeof random);
    fail(error, ERROR_FAILED, "GnuTLS has no random numbers for a token");
    return NULL;
}

static void serve_connection(gpointer client, gpointer relay)
{
    g_socket_set_option(client, IPPROTO_TCP, TCP_NODELAY, 1, NULL);
    relay_serve(relay, client);
    g_object_unref(client);
}

typedef struct {
    GSocket *listener;
    GThreadPool *threads;
} Acceptor;

static gboolean on_connection(int fd G_GNUC_UNUSED, GIOCondition condition G_GNUC_UNUSED,
                              gpointer data)
{
    Acceptor *acceptor = data;
    g_autoptr(GSocket) client = g_socket_accept(acceptor->listener, NULL, NULL);
    if (client && g_thread_pool_unprocessed(acceptor->threads) < MAX_CONNECTIONS)
        g_thread_pool_push(acceptor->threads, g_steal_pointer(&client), NULL);
    return G_SOURCE_CONTINUE;
}

static gboolean on_signal(gpointer stop)
{
    g_cancellable_cancel(stop);
    return G_SOURCE_CONTINUE;
}

static void serve_until_stopped(Relay *relay, GSocket *listener)
{
    Acceptor acceptor = { listener, g_thread_pool_new(serve_connection, relay, MAX_CONNECTIONS,
                                                      FALSE, NULL) };
    guint source = g_unix_fd_add(g_socket_get_fd(listener), G_IO_IN, on_connection, &acceptor);
    while (!g_cancellable_is_cancelled(relay->stop))
        g_main_context_iteration(NULL, TRUE);
    g_source_remove(source);
    g_thread_pool_free(acceptor.threads, FALSE, TRUE);
}

static gboolean run_proxy(const Options *options, guint16 port, const char *path, GError **error)
{
    g_autoptr(Client) client = options_connect(options);
    g_autoptr(json_t) version = client_get(client, "/version", error);
    g_autoptr(TlsIdentity) identity = version ? tls_identity_new(error) : NULL;
    g_autofree char *token = identity ? generate_token(error) : NULL;
    g_autoptr(GSocket) listener = token ? listen_on_loopback(&port, error) : NULL;
    if (!listener)
        return FALSE;

    g_autoptr(GCancellable) stop = g_cancellable_new();
    g_unix_signal_add(SIGINT, on_signal, stop);
    g_unix_signal_add(SIGTERM, on_signal, stop);
    /* Under nohup, SIGHUP stays ignored. */
    if (signal(SIGHUP, SIG_IGN) != SIG_IGN)
        g_unix_signal_add(SIGHUP, on_signal, stop);

    g_autofree char *server = g_strdup_printf("https://" LOOPBACK ":%u", port);
    KubeconfigValues values = { server, tls_identity_certificate(identity), token,
                                options_namespace(options) };
    g_autoptr(Kubeconfig) kubeconfig = kubeconfig_write(path, &values, error);
    if (!kubeconfig)
        return FALSE;
    g_autofree char *quoted = g_shell_quote(path);
    print_line("Serving on %s until it is interrupted. For kubectl:", server);
    print_line("  export KUBECONFIG=%s", quoted);
    serve_until_stopped(&(Relay){ identity, token, options_socket(options, DEFAULT_SOCKET), stop },
                        listener);
    return TRUE;
}

static int proxy(const Options *options)
{
    guint64 port = 0;
    if (port_flag && !g_ascii_string_to_unsigned(port_flag, 10, 0, G_MAXUINT16, &port, NULL))
        return say_usage("--port takes a number from 1 to 65535, or 0 for any free port");
    if (kubeconfig_flag && !*kubeconfig_flag)
        return say_usage("--kubeconfig needs the name of a file");
    g_autofree char *path = kubeconfig_flag
                                ? g_canonicalize_filename(kubeconfig_flag, NULL)
                                : g_build_filename(g_get_home_dir(), ".kube", "dvpnode", NULL);
    g_autoptr(GError) error = NULL;
    return run_proxy(options, (guint16)port, path, &error) ? EXIT_SUCCESS : say_failure(error);
}

const Command proxy_command = {
    .name = "proxy",
    .summary = "Serve the API to kubectl, on loopback with TLS and a token.\n"
               "The proxy writes a kubeconfig that only you can read, and removes it on exit.\n"
               "Anyone who has that file has the same access to the agent as you.",
    .examples = "  dvpnode proxy &\n"
                "  kubectl --kubeconfig ~/.kube/dvpnode get instances\n"
                "  dvpnode proxy --port 8443 --kubeconfig host-1.yaml -n staging\n",
    .flags = "namespace socket",
    .own_flags = own_flags,
    .run = proxy,
};
