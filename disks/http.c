#include "disks/http.h"

#include <curl/curl.h>
#include <sys/mman.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"

enum {
    MOST_ANSWER_BYTES = 4 * 1024 * 1024,
    MOST_REDIRECTS = 10,
    STALLED_BYTES_PER_S = 100,
};

typedef struct {
    Http *http;
    CURL *curl;
    struct curl_slist *headers;
    int bundle_fd;
    GByteArray *answer; /* The body goes here, or to the intake. */
    Intake *intake;
    gboolean has_begun;
    GError *error;
} Request;

static void request_clear(Request *request)
{
    curl_easy_cleanup(request->curl);
    curl_slist_free_all(request->headers);
    if (request->bundle_fd >= 0)
        close(request->bundle_fd);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Request, request_clear)

void http_clear(Http *http)
{
    credentials_clear(&http->credentials);
    g_free(http->challenge);
}

static void add_header(Request *request, const char *name, const char *value)
{
    g_autofree char *line = g_strconcat(name, ": ", value, NULL);
    request->headers = curl_slist_append(request->headers, line);
}

static char *read_header(const Request *request, const char *name)
{
    struct curl_header *header;
    return curl_easy_header(request->curl, name, 0, CURLH_HEADER, -1, &header) == CURLHE_OK
               ? g_strdup(header->value)
               : NULL;
}

static long read_status(const Request *request)
{
    long status = 0;
    curl_easy_getinfo(request->curl, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

/* A weak ETag does not promise the same bytes. */
static char *read_version(const Request *request)
{
    g_autofree char *tag = read_header(request, "ETag");
    return tag && *tag && !g_str_has_prefix(tag, "W/") ? g_steal_pointer(&tag)
                                                       : read_header(request, "Last-Modified");
}

static gboolean fail_to_resume(Intake *intake, GError **error)
{
    intake_drop(intake);
    return fail(error, ERROR_FAILED,
                "the file has changed on the server, so the download starts again");
}

/* Some servers heed Range and not If-Range, so the answer has to show that it fits. */
static gboolean check_resumption(const Request *request, GError **error)
{
    Intake *intake = request->intake;
    g_autofree char *version = read_version(request);
    g_autofree char *range = read_header(request, "Content-Range");
    gint64 total_bytes = text_number_after(range, "/");
    if (!intake->version || g_strcmp0(version, intake->version) != 0 ||
        text_number_after(range, "bytes ") != intake->progress.done || total_bytes <= 0 ||
        (intake->progress.total && intake->progress.total != total_bytes))
        return fail_to_resume(intake, error);
    intake->progress.total = total_bytes;
    return TRUE;
}

static gboolean fail_with_status(long status, GError **error)
{
    gboolean passing = status >= 500 || status == 408 || status == 425 || status == 429;
    return fail(error, passing ? ERROR_FAILED : ERROR_INVALID,
                "the server answered with HTTP status %ld%s", status,
                passing ? ""
                : status == 401 || status == 403
                    ? "; give it credentials from a Secret, or check them"
                : status == 407 ? "; check the proxy's credentials"
                                : "; check the address");
}

static gboolean begin_body(Request *request, GError **error)
{
    long status = read_status(request);
    request->has_begun = TRUE;
    if (status == 206 && request->intake)
        return check_resumption(request, error);
    if (status != 200)
        return fail_with_status(status, error);
    if (!request->intake)
        return TRUE;

    curl_off_t total_bytes = 0;
    curl_easy_getinfo(request->curl, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &total_bytes);
    if (!intake_begin(request->intake, MAX(total_bytes, 0), error))
        return FALSE;
    request->intake->version = read_version(request);
    return TRUE;
}

static gboolean take_bytes(Request *request, const char *bytes, size_t length, GError **error)
{
    if (!request->has_begun && !begin_body(request, error))
        return FALSE;
    if (request->intake)
        return intake_write(request->intake, bytes, length, request->http->cancellable, error);
    g_byte_array_append(request->answer, (const guint8 *)bytes, (guint)length);
    return request->answer->len <= MOST_ANSWER_BYTES ||
           fail(error, ERROR_INVALID, "the server's answer is larger than 4 MiB");
}

static size_t on_bytes(char *bytes, size_t size, size_t count, void *data)
{
    Request *request = data;
    return take_bytes(request, bytes, size * count, &request->error) ? size * count
                                                                     : CURL_WRITEFUNC_ERROR;
}

static int on_tick(void *cancellable, curl_off_t to_receive G_GNUC_UNUSED,
                   curl_off_t received G_GNUC_UNUSED, curl_off_t to_send G_GNUC_UNUSED,
                   curl_off_t sent G_GNUC_UNUSED)
{
    return g_cancellable_is_cancelled(cancellable);
}

static gboolean set_trust(Request *request, GError **error)
{
    if (text_is_empty(request->http->ca_bundle_base64))
        return TRUE;
    /* libcurl's GnuTLS build takes certificates only by path. */
    gsize length = 0;
    g_autofree guchar *bundle = g_base64_decode(request->http->ca_bundle_base64, &length);
    request->bundle_fd = memfd_create("ca-bundle", MFD_CLOEXEC);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", request->bundle_fd);
    curl_easy_setopt(request->curl, CURLOPT_CAINFO, path);
    curl_easy_setopt(request->curl, CURLOPT_CAPATH, NULL);
    return write(request->bundle_fd, bundle, length) == (ssize_t)length ||
           fail_errno(error, "cannot hold the caBundle");
}

static void set_options(Request *request, const char *url)
{
    CURL *curl = request->curl;
    const Http *http = request->http;
    gboolean secure = g_strcmp0(g_uri_peek_scheme(url), "https") == 0;
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, secure ? "https" : "http,https");
    curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
    curl_easy_setopt(curl, CURLOPT_MAXREDIRS, (long)MOST_REDIRECTS);
    curl_easy_setopt(curl, CURLOPT_PROXY, http->settings->proxy);
    curl_easy_setopt(curl, CURLOPT_NOPROXY, http->settings->no_proxy);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "dvpnode/" DVPNODE_VERSION);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, request->headers);

    curl_easy_setopt(curl, CURLOPT_HTTPAUTH,
                     http->credentials.token ? CURLAUTH_BEARER : CURLAUTH_BASIC);
    curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, http->credentials.token);
    curl_easy_setopt(curl, CURLOPT_USERNAME, http->credentials.user);
    curl_easy_setopt(curl, CURLOPT_PASSWORD, http->credentials.password);

    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)http->settings->stall_timeout_s);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, (long)STALLED_BYTES_PER_S);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, (long)http->settings->stall_timeout_s);
    curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, (long)FILE_CHUNK_BYTES);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_bytes);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, request);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_tick);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, http->cancellable);
}

static gboolean fail_with_code(const Http *http, CURLcode code, GError **error)
{
    switch (code) {
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
        return fail(error, ERROR_INVALID,
                    "the server's certificate is not trusted; give its authority in caBundle");
    case CURLE_UNSUPPORTED_PROTOCOL:
        return fail(error, ERROR_INVALID,
                    "the server redirects to another protocol, or from https to http");
    case CURLE_TOO_MANY_REDIRECTS:
        return fail(error, ERROR_INVALID, "the server redirects more than %d times; check the URL",
                    MOST_REDIRECTS);
    case CURLE_OPERATION_TIMEDOUT:
        return fail(error, ERROR_FAILED, "the download has stalled for %u s",
                    http->settings->stall_timeout_s);
    default:
        return fail(error, ERROR_FAILED, "the download failed: %s", curl_easy_strerror(code));
    }
}

static gboolean perform(Request *request, const char *url, GError **error)
{
    Http *http = request->http;
    set_options(request, url);
    if (!set_trust(request, error))
        return FALSE;
    CURLcode code = curl_easy_perform(request->curl);

    curl_off_t retry_after_s = 0;
    curl_easy_getinfo(request->curl, CURLINFO_RETRY_AFTER, &retry_after_s);
    http->retry_after_s = retry_after_s;
    http->lacks_tls = code == CURLE_SSL_CONNECT_ERROR;
    g_free(http->challenge);
    http->challenge = read_status(request) == 401 ? read_header(request, "WWW-Authenticate") : NULL;

    if (request->error) {
        g_propagate_error(error, g_steal_pointer(&request->error));
        return FALSE;
    }
    long tunnel = 0;
    curl_easy_getinfo(request->curl, CURLINFO_HTTP_CONNECTCODE, &tunnel);
    if (code != CURLE_OK && tunnel >= 400)
        return fail(error, tunnel == 403 || tunnel == 407 ? ERROR_INVALID : ERROR_FAILED,
                    "the proxy answered with HTTP status %ld; check %s", tunnel,
                    tunnel == 407 ? "its credentials" : "that it can and may reach the server");
    if (code != CURLE_OK && read_status(request) < 400)
        return fail_with_code(http, code, error);
    return request->has_begun || begin_body(request, error);
}

GBytes *http_get(Http *http, const char *url, const char *accept, GError **error)
{
    g_autoptr(GByteArray) answer = g_byte_array_new();
    g_auto(Request) request = { http, curl_easy_init(), .bundle_fd = -1, .answer = answer };
    if (accept)
        add_header(&request, "Accept", accept);
    return perform(&request, url, error) ? g_byte_array_free_to_bytes(g_steal_pointer(&answer))
                                         : NULL;
}

gboolean http_download(Http *http, const char *url, Intake *intake, GError **error)
{
    g_auto(Request) request = { http, curl_easy_init(), .bundle_fd = -1, .intake = intake };
    gboolean resumes = intake->version != NULL;
    if (resumes) {
        g_autofree char *range =
            g_strdup_printf("bytes=%" G_GINT64_FORMAT "-", (gint64)intake->progress.done);
        add_header(&request, "Range", range);
        add_header(&request, "If-Range", intake->version);
    }
    if (perform(&request, url, error))
        return !intake->progress.total || intake->progress.done == intake->progress.total ||
               fail(error, ERROR_FAILED, "the server sent only a part of the file");
    if (!resumes || (read_status(&request) != 416 && read_status(&request) != 412))
        return FALSE;
    g_clear_error(error);
    return fail_to_resume(intake, error);
}
