#include "disks/image/resume.h"

#include "base/error.h"
#include "base/text.h"

gboolean resume_begin(Ingest *ingest, const Transport *transport, GError **error)
{
    curl_off_t total_bytes = 0;
    curl_easy_getinfo(transport->curl, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &total_bytes);
    if (!ingest_begin(ingest, MAX(total_bytes, 0), error))
        return FALSE;
    ingest->etag = transport_header(transport, "ETag", 0);
    ingest->last_modified = transport_header(transport, "Last-Modified", 0);
    /* A weak ETag does not promise the same bytes. */
    gboolean is_strong = !text_is_empty(ingest->etag) && !g_str_has_prefix(ingest->etag, "W/");
    ingest->if_range = g_strdup(is_strong ? ingest->etag : ingest->last_modified);
    return TRUE;
}

gboolean resume_fail(Ingest *ingest, GError **error)
{
    ingest_drop(ingest);
    return fail(error, ERROR_FAILED,
                "the file has changed on the server, so the download starts again");
}

/* A 206 response need not repeat a validator (RFC 9110, section 15.3.7). But some servers honor
 * Range and ignore If-Range, so any validator that is repeated must match. */
static gboolean has_changed(const Ingest *ingest, const Transport *transport)
{
    g_autofree char *etag = transport_header(transport, "ETag", 0);
    g_autofree char *date = transport_header(transport, "Last-Modified", 0);
    /* The ETag takes precedence, because download mirrors may give one file different dates. */
    if (etag && g_strcmp0(ingest->etag, ingest->if_range) == 0)
        return !g_str_equal(etag, ingest->etag);
    return (etag && ingest->etag && !g_str_equal(etag, ingest->etag)) ||
           (date && ingest->last_modified && !g_str_equal(date, ingest->last_modified));
}

gboolean resume_check(Ingest *ingest, const Transport *transport, GError **error)
{
    g_autofree char *range = transport_header(transport, "Content-Range", 0);
    gint64 known_bytes = ingest->progress.total;
    gint64 total_bytes =
        range && g_str_has_suffix(range, "/*") ? known_bytes : text_number_after(range, "/");
    /* Some servers answer 206 to a request without a range. */
    if (!ingest->if_range && range && text_matches(range, "^(?i)bytes 0-[0-9]+/[0-9]+$")) {
        if (!resume_begin(ingest, transport, error))
            return FALSE;
        ingest->progress.total = total_bytes;
        return TRUE;
    }
    if (!ingest->if_range || has_changed(ingest, transport) ||
        text_number_after(range, " ") != ingest->progress.done || total_bytes <= 0 ||
        (known_bytes && known_bytes != total_bytes))
        return resume_fail(ingest, error);
    ingest->progress.total = total_bytes;
    return TRUE;
}
