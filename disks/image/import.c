#include "disks/image/import.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/file.h"
#include "disks/archive/unpack.h"
#include "disks/image/local_file.h"

Import *import_new(const ImportSettings *settings, char *dir, const DataSource *source,
                   const Secret *secret)
{
    Import *import = g_rc_box_new0(Import);
    import->settings = settings;
    import->dir = dir;
    import->source = typed_dup(source);
    import->secret = as_secret(object_ref(secret));
    import->upload_fd = -1;
    import->ingest.path = g_build_filename(dir, "fetched", NULL);
    import->ingest.max_bytes = settings->max_bytes;
    import->ingest.checksum = typed_dup(
        source->type == SOURCE_TYPE_UPLOAD ? &source->upload.checksum : &source->http.checksum);
    return import;
}

static void import_clear(gpointer data)
{
    Import *import = data;
    g_free(import->dir);
    typed_free(import->source);
    object_unref(import->secret);
    g_clear_pointer(&import->search, container_search_free);
    if (import->upload_fd >= 0)
        close(import->upload_fd);
    disk_clear(&import->disk);
    ingest_clear(&import->ingest);
    g_free(import->id);
}

void import_unref(gpointer import)
{
    g_rc_box_release_full(import, import_clear);
}

char *import_result_path(const char *dir)
{
    return g_build_filename(dir, "image", NULL);
}

static gboolean download(Import *import, const char *url, Http *http, GError **error)
{
    g_auto(Credentials) credentials = { 0 };
    if (!credentials_read(import->secret, NULL, &credentials, error))
        return FALSE;
    http_authorize(http, url, &credentials);
    return http_download(http, url, &import->ingest, error);
}

/* Each of the next three functions writes the fetched file and returns its content id. */

static char *fetch_url(Import *import, Http *http, GError **error)
{
    const char *url = import->source->http.url;
    gboolean fetched;
    if (g_str_equal(g_uri_peek_scheme(url), "file")) {
        g_auto(Descriptor) fd = local_file_open(url, import->settings->dirs, error);
        struct stat file = { 0 };
        fetched = fd >= 0 && (fstat(fd, &file) == 0 || fail_errno(error, "cannot read the file")) &&
                  ingest_read(&import->ingest, fd, file.st_size, http->cancellable, error);
    } else {
        fetched = download(import, url, http, error);
    }
    return fetched ? ingest_finish(&import->ingest, error) : NULL;
}

static char *fetch_upload(Import *import, int fd, GCancellable *cancellable, GError **error)
{
    return ingest_read(&import->ingest, fd, import->upload_bytes, cancellable, error)
               ? ingest_finish(&import->ingest, error)
               : NULL;
}

static char *fetch_container(Import *import, Http *http, GError **error)
{
    g_auto(Registry) registry = { 0 };
    return registry_open(&registry, http, import->source->container_image.image, import->secret,
                         error)
               ? container_fetch(&import->search, &registry, &import->ingest, error)
               : NULL;
}

static char *fetch_and_validate(Import *import, int upload_fd, GCancellable *cancellable,
                                GError **error)
{
    const DataSource *source = import->source;
    gboolean is_url = source->type == SOURCE_TYPE_HTTP;
    const char *ca_bundle = is_url ? source->http.ca_bundle : source->container_image.ca_bundle;
    g_auto(Http) http = http_new(import->settings, ca_bundle, cancellable);
    g_auto(Unpacking) file = { import->ingest.path, import->settings->max_bytes, cancellable };
    file.id = upload_fd >= 0 ? fetch_upload(import, upload_fd, cancellable, error)
              : is_url       ? fetch_url(import, &http, error)
                             : fetch_container(import, &http, error);
    import->retry_after_s = http.retry_after_s;
    if (!file.id)
        return NULL;

    import->is_validating = TRUE;
    g_autofree char *result = import_result_path(import->dir);
    Format format = FORMAT_RAW;
    if (!unpack_disk(&file, &format, error) ||
        !image_validate(file.path, format, file.max_bytes, result, &import->info, cancellable,
                        error))
        return NULL;
    /* A copy truncated to the vhd's geometry may be cached under the unextended id. */
    if (import->info.has_short_geometry)
        unpack_extend_id(&file, " stated size");
    return g_steal_pointer(&file.id);
}

/* Copies a disk of the agent. A guest wrote its content, so it is not probed or validated. */
static char *copy_disk(Import *import, GCancellable *cancellable, GError **error)
{
    g_auto(Disk) copy = { import_result_path(import->dir), "qcow2", import->disk.size_bytes };
    if (!disk_create(&copy, &import->disk, &import->ingest.progress, cancellable, error))
        return NULL;

    import->is_validating = TRUE;
    g_auto(Descriptor) fd = open(copy.path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        fail_errno(error, "cannot read %s", copy.path);
        return NULL;
    }
    import->info = (ImageInfo){ copy.format, copy.format, copy.size_bytes };
    g_autoptr(Checksums) sums = checksums_new(NULL, error);
    g_autofree char *chunk = g_malloc(FILE_CHUNK_BYTES);
    ssize_t length = -1;
    while (sums && (length = file_read_chunk(fd, chunk, cancellable, error)) > 0) {
        checksums_add(sums, chunk, (size_t)length);
        import->info.stored_bytes += length;
    }
    return length == 0 ? checksums_verify(sums, error) : NULL;
}

static gboolean protect_and_flush(const Import *import, GError **error)
{
    g_autofree char *path = import_result_path(import->dir);
    g_autofree char *parent = g_path_get_dirname(import->dir);
    unlink(import->ingest.path);
    return (chmod(path, 0400) == 0 || fail_errno(error, "cannot protect %s", path)) &&
           file_flush(path, error) && file_flush(import->dir, error) && file_flush(parent, error);
}

static gboolean can_resume(const Import *import)
{
    return import->ingest.if_range || container_search_has_progress(import->search);
}

gboolean import_run(Import *import, GCancellable *cancellable, GError **error)
{
    /* Closing the descriptor tells the uploader to stop. */
    g_auto(Descriptor) upload_fd = g_steal_fd(&import->upload_fd);
    if (!can_resume(import) && (!dir_remove(import->dir, error) || !dir_create(import->dir, error)))
        return FALSE;

    g_autofree char *id = import->disk.path
                              ? copy_disk(import, cancellable, error)
                              : fetch_and_validate(import, upload_fd, cancellable, error);
    if (id && protect_and_flush(import, error)) {
        import->id = g_steal_pointer(&id);
        return TRUE;
    }
    if (!can_resume(import) || !error_is(*error, ERROR_FAILED)) {
        ingest_drop(&import->ingest);
        g_clear_pointer(&import->search, container_search_free);
        dir_remove(import->dir, NULL);
    }
    return FALSE;
}

gboolean import_publish(const char *dir, const char *path, GError **error)
{
    g_autofree char *result = import_result_path(dir);
    g_autofree char *cache = g_path_get_dirname(path);
    if (link(result, path) != 0 && !g_file_test(path, G_FILE_TEST_EXISTS))
        return g_file_test(result, G_FILE_TEST_EXISTS)
                   ? fail_errno(error, "cannot create %s", path)
                   : fail(error, ERROR_NOT_FOUND, "the imported file %s is gone", result);
    return file_flush(cache, error) && dir_remove(dir, error);
}
