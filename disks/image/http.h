/* An HTTP client for GET requests. It follows redirects, but never from https to http, and sends
 * credentials only to their own origin (scheme, host and port). */
#pragma once

#include "disks/image/challenge.h"
#include "disks/image/credentials.h"
#include "disks/image/import_settings.h"
#include "disks/image/ingest.h"

/* ERROR_INVALID means that a retry is pointless. Error messages never contain the URL, which may
 * carry a token. */
typedef struct {
    const ImportSettings *settings;
    const char *ca_bundle_base64; /* CAs to trust in addition to the host's, or NULL. */
    GCancellable *cancellable;
    GHashTable *credentials; /* By origin. */

    /* The results of the last request. */
    long status;           /* 0 if the last server did not answer. */
    char *origin;          /* Of the last server that answered, or NULL if none did. */
    GPtrArray *challenges; /* That server's challenges, if it refused the request. */
    gboolean is_untrusted; /* The server's certificate failed verification. */
    gint64 retry_after_s;
} Http;

Http http_new(const ImportSettings *settings, const char *ca_bundle_base64,
              GCancellable *cancellable);
void http_clear(Http *http);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Http, http_clear)

/* Copies `credentials`, and sends them with later requests to the origin of `url`. */
void http_authorize(Http *http, const char *url, const Credentials *credentials);

/* Returns a response body of up to 4 MiB. `accept` may be NULL. */
GBytes *http_get(Http *http, const char *url, const char *accept, GError **error);

/* Downloads into `ingest`. Resumes an interrupted download if the server still has the same file,
 * and otherwise starts over. */
gboolean http_download(Http *http, const char *url, Ingest *ingest, GError **error);
