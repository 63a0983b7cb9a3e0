#include "cli/commands/peer_add.h"

#include "api/formats.h"
#include "api/unstructured.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/commands/peer_handshake.h"
#include "cli/common/host.h"
#include "cli/output/prompt.h"
#include "cli/output/terminal.h"
#include "model/certificate.h"

typedef struct {
    Client *client;
    const Host *host;
    const char *address;
    const Certificate *certificate;
} Pairing;

/* Both parsers report a usage error and return NULL if the text is invalid. */
static char *parse_address(const char *host_port)
{
    g_autofree char *address = strchr(host_port, ':') && !g_str_has_suffix(host_port, "]")
                                   ? g_strdup(host_port)
                                   : g_strdup_printf("%s:%d", host_port, PEER_PORT);
    g_autofree char *cause = format_check("host-port", address);
    if (!cause)
        return g_steal_pointer(&address);
    say_usage("\"%s\" is not HOST[:PORT]; write it as host-b, 10.0.0.2:%d or [fd00::2]", host_port,
              PEER_PORT);
    return NULL;
}

static char *parse_fingerprint(const char *text)
{
    g_autofree char *lower = g_ascii_strdown(text, -1);
    g_autoptr(GString) digits =
        g_string_new(lower + (g_str_has_prefix(lower, "sha256:") ? strlen("sha256:") : 0));
    g_string_replace(digits, ":", "", 0);
    if (text_matches(digits->str, "^[0-9a-f]{64}$"))
        return g_strconcat("sha256:", digits->str, NULL);
    say_usage("--fingerprint takes sha256: and 64 hexadecimal digits");
    return NULL;
}

static gboolean read_certificate(const Host *host, const char *pem, Certificate *certificate,
                                 GError **error)
{
    if (!certificate_read(pem, certificate, error)) {
        g_prefix_error(error, "what it presented ");
        return FALSE;
    }
    if (text_equal(host->status.peering.fingerprint, certificate->fingerprint))
        return fail(error, ERROR_INVALID, "that is this host itself; give the other's address");
    g_autofree char *cause = format_check("name", certificate->name);
    if (cause)
        return fail(error, ERROR_INVALID, "its certificate is not an agent's: %s", cause);
    if (g_str_equal(certificate->name, object_name(host)))
        return fail(error, ERROR_INVALID,
                    "it is named %s, as this host is; peers need different host names",
                    certificate->name);
    return certificate_check_time(certificate, error);
}

static gboolean confirm(const Pairing *pairing, const char *expected, GError **error)
{
    const char *name = pairing->certificate->name, *actual = pairing->certificate->fingerprint;
    if (expected)
        return g_str_equal(expected, actual) ||
               fail(error, ERROR_INVALID,
                    "%s has the fingerprint %s, and not the one given. Either it is not the host "
                    "you meant, it has a new certificate, or the connection is intercepted",
                    pairing->address, actual);
    if (!prompt_is_possible())
        return fail(error, ERROR_INVALID,
                    "%s says that it is %s, with the fingerprint %s. Compare that with "
                    "status.peering.fingerprint in `dvpnode get host -o yaml` on that host, and "
                    "give it with --fingerprint",
                    pairing->address, name, actual);

    say("This host, %s:", object_name(pairing->host));
    say("  %s", pairing->host->status.peering.fingerprint);
    say("The other host, %s at %s:", name, pairing->address);
    say("  %s", actual);
    say("Run `dvpnode peer add` on the other host too. It must show the same two fingerprints.");
    return prompt_confirm("Does it?", error);
}

static gboolean has_certificate(const Peer *peer, const Certificate *certificate)
{
    g_auto(Certificate) stored = { 0 };
    return certificate_read(peer->spec.certificate, &stored, NULL) &&
           g_str_equal(stored.fingerprint, certificate->fingerprint);
}

/* A host with a new certificate would not know the state of migrations begun under the old one. */
static gboolean check_replaceable(Client *client, const char *name, GError **error)
{
    g_autoptr(GPtrArray) migrations = client_list_objects(client, KIND_MIGRATION, NULL, error);
    for (guint i = 0; migrations && i < migrations->len; i++) {
        const Migration *migration = migrations->pdata[i];
        if (text_equal(migration->spec.peer, name))
            return fail(error, ERROR_CONFLICT,
                        "peer/%s has another certificate, which cannot be replaced while "
                        "migration/%s is not settled. Wait for that, or if the old host is gone "
                        "for good: dvpnode peer fence %s",
                        name, object_name(migration), name);
    }
    return migrations != NULL;
}

static gboolean create_peer(const Pairing *pairing, const char *pem, GError **error)
{
    g_autoptr(Peer) peer = as_peer(object_new(KIND_PEER, NULL, pairing->certificate->name));
    typed_set(&peer->spec, &(PeerSpec){ .address = pairing->address, .certificate = pem });
    g_autoptr(Object) stored = client_create_object(pairing->client, peer, FALSE, error);
    if (stored)
        print_line("peer/%s added", object_name(peer));
    return stored != NULL;
}

static gboolean update_peer(const Pairing *pairing, const Peer *peer, const char *pem,
                            GError **error)
{
    const char *name = object_name(peer);
    g_autoptr(json_t) patch = json_pack("{s:{s:s}}", "spec", "address", pairing->address);
    gboolean is_renewed = !has_certificate(peer, pairing->certificate);
    if (is_renewed) {
        if (!check_replaceable(pairing->client, name, error))
            return FALSE;
        unstructured_set_version(patch, object_version(peer));
        json_put_text(patch, "spec.certificate", pem);
        json_put(patch, "spec.fenced", json_null());
    }
    g_autoptr(Peer) stored = as_peer(client_patch_object(pairing->client, peer, patch, error));
    if (!stored)
        return FALSE;
    print_line("peer/%s %s", name,
               is_renewed                                ? "updated, with a new certificate"
               : typed_equal(&peer->spec, &stored->spec) ? "unchanged"
                                                         : "updated");
    if (stored->spec.fenced)
        say("warning: peer/%s stays fenced, since it has come back with its old state. It must "
            "not run the VMs that it had; wipe its state, and add it again",
            name);
    return TRUE;
}

static gboolean store_peer(const Pairing *pairing, const char *pem, GError **error)
{
    g_autoptr(GPtrArray) peers = client_list_objects(pairing->client, KIND_PEER, NULL, error);
    if (!peers)
        return FALSE;
    const Peer *peer = as_peer(object_find_in(peers, KIND_PEER, pairing->certificate->name));
    return peer ? update_peer(pairing, peer, pem, error) : create_peer(pairing, pem, error);
}

/* Returns this agent's address. For a wildcard, uses the local IP of the connection to the peer. */
static char *own_address(const Host *host, const char *local_ip)
{
    const char *address = host->status.peering.address;
    if (!local_ip || !address || !text_matches(address, "^(0\\.0\\.0\\.0|\\[::\\]):"))
        return g_strdup(address);
    const char *port = strrchr(address, ':');
    return strchr(local_ip, ':') ? g_strconcat("[", local_ip, "]", port, NULL)
                                 : g_strconcat(local_ip, port, NULL);
}

static gboolean pair(Client *client, const char *address, const char *expected, GError **error)
{
    g_autoptr(Host) host = host_fetch(client, error);
    if (!host)
        return FALSE;
    if (!typed_is_set(&host->status.peering))
        return fail(error, ERROR_INVALID,
                    "migration is off on this host. Set [migration] listen in the agent's "
                    "settings, as in listen=0.0.0.0:%d, and restart the agent",
                    PEER_PORT);

    g_auto(PeerHandshake) handshake = { 0 };
    g_auto(Certificate) certificate = { 0 };
    if (!peer_handshake_fetch(address, &handshake, error))
        return FALSE;
    if (!read_certificate(host, handshake.pem, &certificate, error)) {
        g_prefix_error(error, "%s cannot be a peer: ", address);
        return FALSE;
    }
    Pairing pairing = { client, host, address, &certificate };
    if (!confirm(&pairing, expected, error) || !store_peer(&pairing, handshake.pem, error))
        return FALSE;

    g_autofree char *own = own_address(host, handshake.local_ip);
    const char *quote = own && *own == '[' ? "'" : "";
    print_line("On %s, unless it has been done, run:", certificate.name);
    print_line("  dvpnode peer add %s%s%s --fingerprint %s", quote, own, quote,
               host->status.peering.fingerprint);
    return TRUE;
}

int peer_add(const Options *options, const char *host_port, const char *fingerprint)
{
    g_autofree char *address = parse_address(host_port);
    g_autofree char *expected = address && fingerprint ? parse_fingerprint(fingerprint) : NULL;
    if (!address || (fingerprint && !expected))
        return EXIT_USAGE;
    g_autoptr(Client) client = options_connect(options);
    g_autoptr(GError) error = NULL;
    return pair(client, address, expected, &error) ? EXIT_SUCCESS : say_failure(error);
}
