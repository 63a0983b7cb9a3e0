#include "disks/fetch.h"

#include <curl/curl.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"

enum {
    CHUNK_BYTES = 256 * 1024,
    CONNECT_TIMEOUT_S = 30,
    STALL_TIMEOUT_S = 60,
    MOST_REDIRECTS = 10,
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CURL, curl_easy_cleanup)

static gboolean lies_in(const char *path, const char *folder)
{
    size_t length = folder ? strlen(folder) : 0;
    return path && length && strncmp(path, folder, length) == 0 &&
           (path[length] == '/' || folder[length - 1] == '/');
}

static gboolean check_importable(const Fetch *fetch, const char *path, GError **error)
{
    for (const char *const *folder = fetch->import_dirs; *folder; folder++) {
        g_autofree char *real_folder = realpath(*folder, NULL);
        if (lies_in(path, *folder) || lies_in(path, real_folder))
            return TRUE;
    }
    g_autofree char *all = g_strjoinv(", ", (char **)fetch->import_dirs);
    return fail(error, ERROR_INVALID,
                "the file is outside the import folders (%s); copy it there, or add its folder to "
                "import_dirs in the agent's configuration",
                *all ? all : "there are none");
}

/* The path is checked before the file system is asked, so that the answer tells nothing of other
 * files, and again on the open descriptor, where no link can be swapped. */
static int open_importable(const Fetch *fetch, GError **error)
{
    g_autofree char *given = g_filename_from_uri(fetch->url, NULL, error);
    g_autofree char *path = given ? g_canonicalize_filename(given, "/") : NULL;
    if (!path || !check_importable(fetch, path, error))
        return -1;

    g_auto(Descriptor) handle = open(path, O_PATH | O_CLOEXEC);
    struct stat file;
    if (handle < 0 || fstat(handle, &file) != 0) {
        fail_errno(error, "cannot open %s", path);
        return -1;
    }
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", handle);
    g_autofree char *real_path = g_file_read_link(link, NULL);
    if (!check_importable(fetch, real_path, error))
        return -1;
    if (!S_ISREG(file.st_mode)) {
        fail(error, ERROR_INVALID, "%s is not a regular file", path);
        return -1;
    }
    int fd = open(link, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        fail_errno(error, "cannot open %s", path);
    return fd;
}

static gboolean fetch_file(const Fetch *fetch, GError **error)
{
    g_auto(Descriptor) fd = open_importable(fetch, error);
    if (fd < 0)
        return FALSE;

    gint64 total_bytes = lseek(fd, 0, SEEK_END);
    g_autofree char *chunk = g_malloc(CHUNK_BYTES);
    ssize_t length;
    for (off_t offset = 0; (length = pread(fd, chunk, CHUNK_BYTES, offset)) > 0; offset += length)
        if (g_cancellable_set_error_if_cancelled(fetch->cancellable, error) ||
            !fetch->consume(chunk, (size_t)length, total_bytes, fetch->data, error))
            return FALSE;
    return length == 0 || fail_errno(error, "cannot read the file");
}

typedef struct {
    const Fetch *fetch;
    CURL *curl;
    GError **error;
} Download;

static size_t on_bytes(char *bytes, size_t size, size_t count, void *data)
{
    Download *download = data;
    curl_off_t total_bytes = 0;
    curl_easy_getinfo(download->curl, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &total_bytes);
    gboolean consumed = download->fetch->consume(bytes, size * count, MAX(total_bytes, 0),
                                                 download->fetch->data, download->error);
    return consumed ? size * count : CURL_WRITEFUNC_ERROR;
}

static int on_tick(void *cancellable, curl_off_t to_receive G_GNUC_UNUSED,
                   curl_off_t received G_GNUC_UNUSED, curl_off_t to_send G_GNUC_UNUSED,
                   curl_off_t sent G_GNUC_UNUSED)
{
    return g_cancellable_is_cancelled(cancellable);
}

static gboolean trust_only(CURL *curl, const char *bundle_base64, int *bundle_fd)
{
    /* libcurl's GnuTLS build takes certificates only by path. */
    gsize length = 0;
    g_autofree guchar *bundle = g_base64_decode(bundle_base64, &length);
    *bundle_fd = memfd_create("ca-bundle", MFD_CLOEXEC);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", *bundle_fd);
    curl_easy_setopt(curl, CURLOPT_CAINFO, path);
    curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    return write(*bundle_fd, bundle, length) == (ssize_t)length;
}

static gboolean fail_download(CURL *curl, CURLcode code, GError **error)
{
    long status = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    if (code == CURLE_OK || code == CURLE_HTTP_RETURNED_ERROR) {
        gboolean passing = status >= 500 || status == 408 || status == 429;
        return fail(error, passing ? ERROR_FAILED : ERROR_INVALID,
                    "the server answered with HTTP status %ld%s", status,
                    passing ? "" : "; check the URL");
    }
    if (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE)
        return fail(error, ERROR_INVALID,
                    "the server's certificate is not trusted; give its authority in caBundle");
    if (code == CURLE_UNSUPPORTED_PROTOCOL)
        return fail(error, ERROR_INVALID,
                    "the server redirects to another protocol, or from https to http");
    return fail(error, ERROR_FAILED, "the download failed: %s", curl_easy_strerror(code));
}

static gboolean fetch_http(const Fetch *fetch, gboolean secure, GError **error)
{
    g_autoptr(CURL) curl = curl_easy_init();
    g_auto(Descriptor) bundle_fd = -1;
    if (!text_is_empty(fetch->ca_bundle_base64) &&
        !trust_only(curl, fetch->ca_bundle_base64, &bundle_fd))
        return fail_errno(error, "cannot hold the caBundle");

    Download download = { fetch, curl, error };
    curl_easy_setopt(curl, CURLOPT_URL, fetch->url);
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, secure ? "https" : "http,https");
    curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
    curl_easy_setopt(curl, CURLOPT_MAXREDIRS, (long)MOST_REDIRECTS);
    curl_easy_setopt(curl, CURLOPT_FAILONERROR, 1L);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "dvpnode/" DVPNODE_VERSION);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_TIMEOUT_S);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, (long)STALL_TIMEOUT_S);
    curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, (long)CHUNK_BYTES);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_bytes);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &download);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_tick);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, fetch->cancellable);

    CURLcode code = curl_easy_perform(curl);
    long status = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    if (code == CURLE_WRITE_ERROR && *error)
        return FALSE;
    return (code == CURLE_OK && status == 200) || fail_download(curl, code, error);
}

gboolean fetch_run(const Fetch *fetch, GError **error)
{
    const char *scheme = g_uri_peek_scheme(fetch->url);
    if (g_str_equal(scheme, "file"))
        return fetch_file(fetch, error);
    return fetch_http(fetch, g_str_equal(scheme, "https"), error);
}
