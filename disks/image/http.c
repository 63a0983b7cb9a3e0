#include "disks/image/http.h"

#include "base/error.h"
#include "disks/image/resume.h"
#include "disks/image/url.h"

enum {
    MAX_BODY_BYTES = 4 * 1024 * 1024,
    MAX_REDIRECTS = 10,
};

typedef struct {
    Http *http;
    GByteArray *body; /* Receives the response body, unless `ingest` is set. */
    Ingest *ingest;
    Transport transport;
    struct curl_slist *headers;
    gboolean has_body_started;
    GError *error;
} Request;

static void request_clear(Request *request)
{
    transport_close(&request->transport);
    curl_slist_free_all(request->headers);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Request, request_clear)

static void credentials_free(gpointer credentials)
{
    credentials_clear(credentials);
    g_free(credentials);
}

Http http_new(const ImportSettings *settings, const char *ca_bundle_base64,
              GCancellable *cancellable)
{
    return (Http){ settings, ca_bundle_base64, cancellable,
                   g_hash_table_new_full(g_str_hash, g_str_equal, g_free, credentials_free),
                   .challenges = challenges_new() };
}

void http_clear(Http *http)
{
    g_hash_table_unref(http->credentials);
    g_ptr_array_unref(http->challenges);
    g_free(http->origin);
}

void http_authorize(Http *http, const char *url, const Credentials *credentials)
{
    char *origin = url_origin(url);
    if (!origin)
        return;
    Credentials copy = { g_strdup(credentials->token), g_strdup(credentials->user),
                         g_strdup(credentials->password) };
    g_hash_table_replace(http->credentials, origin, g_memdup2(&copy, sizeof copy));
}

static void add_header(Request *request, const char *name, const char *value)
{
    g_autofree char *line = g_strconcat(name, ": ", value, NULL);
    request->headers = curl_slist_append(request->headers, line);
}

static gboolean is_redirect(const Request *request)
{
    g_autofree char *location = transport_header(&request->transport, "Location", 0);
    return location && transport_status(&request->transport) / 100 == 3;
}

static gboolean fail_with_status(long status, GError **error)
{
    gboolean is_transient = status >= 500 || status == 408 || status == 425 || status == 429;
    return fail(error, is_transient ? ERROR_FAILED : ERROR_INVALID,
                "the server answered with HTTP status %ld%s", status,
                is_transient ? ""
                : status == 401 || status == 403
                    ? "; give it credentials from a Secret, or check them"
                : status == 407 ? "; check the proxy's credentials"
                                : "; check the address");
}

static gboolean begin_body(Request *request, GError **error)
{
    long status = transport_status(&request->transport);
    request->has_body_started = TRUE;
    if (status == 206 && request->ingest)
        return resume_check(request->ingest, &request->transport, error);
    if (status != 200 && status != 203)
        return fail_with_status(status, error);
    return !request->ingest || resume_begin(request->ingest, &request->transport, error);
}

static gboolean receive_bytes(Request *request, const char *bytes, size_t length, GError **error)
{
    /* A redirect's body is not needed and might never end, so abort the transfer. */
    if (!request->has_body_started && (is_redirect(request) || !begin_body(request, error)))
        return FALSE;
    if (request->ingest)
        return ingest_write(request->ingest, bytes, length, request->http->cancellable, error);
    g_byte_array_append(request->body, (const guint8 *)bytes, (guint)length);
    return request->body->len <= MAX_BODY_BYTES ||
           fail(error, ERROR_INVALID, "the server's answer is larger than 4 MiB");
}

static size_t on_bytes(char *bytes, size_t size, size_t count, void *data)
{
    Request *request = data;
    return receive_bytes(request, bytes, size * count, &request->error) ? size * count
                                                                        : CURL_WRITEFUNC_ERROR;
}

static void save_response(const Request *request, const char *origin)
{
    Http *http = request->http;
    long status = transport_status(&request->transport);
    curl_off_t retry_after_s = 0;
    curl_easy_getinfo(request->transport.curl, CURLINFO_RETRY_AFTER, &retry_after_s);
    http->retry_after_s = retry_after_s;
    http->status = status;
    if (status) {
        g_free(http->origin);
        http->origin = g_strdup(origin);
    }
    /* A token with too narrow a scope gets 403 and a challenge (RFC 6750, section 3.1). */
    for (size_t i = 0; status == 401 || status == 403; i++) {
        g_autofree char *header = transport_header(&request->transport, "WWW-Authenticate", i);
        if (!header)
            break;
        challenges_parse(http->challenges, header);
    }
}

static CURLcode exchange(Request *request, const char *url, const char *origin)
{
    CURL *curl = request->transport.curl;
    const Credentials *known = g_hash_table_lookup(request->http->credentials, origin);
    Credentials credentials = known ? *known : (Credentials){ 0 };
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, request->headers);
    curl_easy_setopt(curl, CURLOPT_HTTPAUTH, credentials.token ? CURLAUTH_BEARER : CURLAUTH_BASIC);
    curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, credentials.token);
    curl_easy_setopt(curl, CURLOPT_USERNAME, credentials.user);
    curl_easy_setopt(curl, CURLOPT_PASSWORD, credentials.password);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_bytes);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, request);
    CURLcode code = curl_easy_perform(curl);
    request->http->is_untrusted = code == CURLE_PEER_FAILED_VERIFICATION;
    save_response(request, origin);
    return code;
}

static gboolean finish_request(Request *request, CURLcode code, GError **error)
{
    if (request->error) {
        g_propagate_error(error, g_steal_pointer(&request->error));
        return FALSE;
    }
    if (code != CURLE_OK && transport_status(&request->transport) < 400)
        return transport_fail(&request->transport, request->http, code, error);
    return request->has_body_started || begin_body(request, error);
}

/* Each redirect gets a new libcurl handle, so that no credentials carry over. */
static gboolean perform(Request *request, const char *first_url, GError **error)
{
    Http *http = request->http;
    g_clear_pointer(&http->origin, g_free);
    g_ptr_array_set_size(http->challenges, 0);
    g_autofree char *url = g_strdup(first_url);
    for (int hop = 0; hop <= MAX_REDIRECTS; hop++) {
        g_autofree char *origin = url ? url_origin(url) : NULL;
        if (!origin && !hop)
            return fail(error, ERROR_INVALID, "the URL is not a valid http or https URL");
        if (!origin || (hop && g_str_has_prefix(http->origin, "https:") &&
                        !g_str_has_prefix(origin, "https:")))
            return fail(error, ERROR_INVALID,
                        "the server redirects to another protocol, or from https to http");
        transport_close(&request->transport);
        if (!transport_open(&request->transport, http, error))
            return FALSE;
        CURLcode code = exchange(request, url, origin);
        if (!is_redirect(request))
            return finish_request(request, code, error);

        g_autofree char *location = transport_header(&request->transport, "Location", 0);
        g_autofree char *previous = g_steal_pointer(&url);
        url = url_resolve(previous, location);
    }
    return fail(error, ERROR_INVALID, "the server redirects more than %d times; check the URL",
                MAX_REDIRECTS);
}

GBytes *http_get(Http *http, const char *url, const char *accept, GError **error)
{
    g_autoptr(GByteArray) body = g_byte_array_new();
    g_auto(Request) request = { http, body, .transport.bundle_fd = -1 };
    if (accept)
        add_header(&request, "Accept", accept);
    return perform(&request, url, error) ? g_byte_array_free_to_bytes(g_steal_pointer(&body))
                                         : NULL;
}

gboolean http_download(Http *http, const char *url, Ingest *ingest, GError **error)
{
    g_auto(Request) request = { http, .ingest = ingest, .transport.bundle_fd = -1 };
    gboolean resumes = ingest->if_range != NULL;
    if (resumes) {
        g_autofree char *range =
            g_strdup_printf("bytes=%" G_GINT64_FORMAT "-", (gint64)ingest->progress.done);
        add_header(&request, "Range", range);
        add_header(&request, "If-Range", ingest->if_range);
    }
    if (perform(&request, url, error))
        return !ingest->progress.total || ingest->progress.done == ingest->progress.total ||
               fail(error, ERROR_FAILED, "the server sent only a part of the file");
    long status = transport_status(&request.transport);
    if (!resumes || (status != 416 && status != 412))
        return FALSE;
    g_clear_error(error);
    return resume_fail(ingest, error);
}
