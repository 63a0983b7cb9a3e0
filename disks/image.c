#include "disks/image.h"

#include <fcntl.h>
#include <gnutls/crypto.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "disks/fetch.h"

enum {
    BLOCK_BYTES = 4096,
};

static const struct {
    const char *name;
    gnutls_digest_algorithm_t algorithm;
} digests[] = {
    { "md5", GNUTLS_DIG_MD5 },
    { "sha1", GNUTLS_DIG_SHA1 },
    { "sha256", GNUTLS_DIG_SHA256 },
    { "sha512", GNUTLS_DIG_SHA512 },
    { "streebog256", GNUTLS_DIG_STREEBOG_256 },
    { "streebog512", GNUTLS_DIG_STREEBOG_512 },
};

typedef struct {
    ImageImport *import;
    int fd;
    gnutls_hash_hd_t hashes[G_N_ELEMENTS(digests)];
} Sink;

static void sink_clear(Sink *sink)
{
    for (size_t i = 0; i < G_N_ELEMENTS(digests); i++)
        if (sink->hashes[i])
            gnutls_hash_deinit(sink->hashes[i], NULL);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Sink, sink_clear)

static const char *expected_sum(const Sink *sink, size_t digest)
{
    return json_text_at(json_at(sink->import->http, "checksum"), digests[digest].name);
}

static gboolean start_sums(Sink *sink, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(digests); i++)
        if (!text_is_empty(expected_sum(sink, i)) &&
            gnutls_hash_init(&sink->hashes[i], digests[i].algorithm) != 0)
            return fail(error, ERROR_INVALID, "this host's GnuTLS lacks %s; give another checksum",
                        digests[i].name);
    return TRUE;
}

static gboolean verify_sums(Sink *sink, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(digests); i++) {
        if (!sink->hashes[i])
            continue;
        guint8 sum[64];
        char hex[2 * sizeof sum + 1] = "";
        gnutls_hash_output(sink->hashes[i], sum);
        for (size_t j = 0; j < gnutls_hash_get_len(digests[i].algorithm); j++)
            g_snprintf(hex + 2 * j, 3, "%02x", sum[j]);
        if (g_ascii_strcasecmp(hex, expected_sum(sink, i)) != 0)
            return fail(error, ERROR_INVALID,
                        "the file's %s is %s, not %s; check the URL and the sum", digests[i].name,
                        hex, expected_sum(sink, i));
    }
    return TRUE;
}

/* How many bytes at the start lie in blocks that are all zero, or in blocks that are not. */
static size_t run_length(const char *bytes, size_t length, gint64 offset, gboolean zero)
{
    static const char zeros[BLOCK_BYTES];
    size_t run = 0;
    while (run < length) {
        size_t block = MIN(length - run, BLOCK_BYTES - ((size_t)offset + run) % BLOCK_BYTES);
        if ((memcmp(bytes + run, zeros, block) == 0) != zero)
            break;
        run += block;
    }
    return run;
}

static gboolean consume(const void *chunk, size_t length, gint64 total_bytes, gpointer data,
                        GError **error)
{
    Sink *sink = data;
    for (size_t i = 0; i < G_N_ELEMENTS(digests); i++)
        if (sink->hashes[i])
            gnutls_hash(sink->hashes[i], chunk, length);

    sink->import->total_bytes = total_bytes;
    for (const char *bytes = chunk; length > 0;) {
        gint64 offset = sink->import->received_bytes;
        ssize_t done = (ssize_t)run_length(bytes, length, offset, TRUE);
        if (done == 0)
            done = pwrite(sink->fd, bytes, run_length(bytes, length, offset, FALSE), offset);
        if (done < 0)
            return fail_errno(error, "cannot write the image");
        sink->import->received_bytes += done;
        bytes += done;
        length -= (size_t)done;
    }
    return TRUE;
}

static gboolean receive(ImageImport *import, const char *partial, GCancellable *cancellable,
                        GError **error)
{
    g_auto(Descriptor) fd = open(partial, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0400);
    if (fd < 0)
        return fail_errno(error, "cannot create %s", partial);

    g_auto(Sink) sink = { .import = import, .fd = fd };
    Fetch fetch = {
        .url = json_text_at(import->http, "url"),
        .ca_bundle_base64 = json_text_at(import->http, "caBundle"),
        .import_dirs = import->import_dirs,
        .cancellable = cancellable,
        .consume = consume,
        .data = &sink,
    };
    return start_sums(&sink, error) && fetch_run(&fetch, error) && verify_sums(&sink, error) &&
           (ftruncate(fd, import->received_bytes) == 0 ||
            fail_errno(error, "cannot write the image"));
}

gboolean image_import(ImageImport *import, GCancellable *cancellable, GError **error)
{
    g_autofree char *partial = file_partial_path(import->path);
    unlink(partial);
    if (receive(import, partial, cancellable, error) &&
        format_inspect(partial, &import->facts, error) && file_publish(import->path, error))
        return TRUE;
    unlink(partial);
    return FALSE;
}
