#pragma once

#include "disks/image/challenge.h"
#include "disks/image/credentials.h"
#include "disks/image/import_settings.h"
#include "disks/image/ingest.h"

/* GET requests. Redirects are followed, but never from https to http. Credentials belong to one
 * origin (scheme, host and port) and go to no other. ERROR_INVALID means that another try is
 * pointless. Messages never hold the URL, which may carry a token. */
typedef struct {
    const ImportSettings *settings;
    const char *ca_bundle_base64; /* Authorities to trust beside the host's, or NULL. */
    GCancellable *cancellable;
    GHashTable *credentials; /* By origin. */

    /* What the last request found. */
    long status;           /* 0 if the last server did not answer. */
    char *origin;          /* Of the last server that answered, or NULL if none did. */
    GPtrArray *challenges; /* That server's, if it refused the request. */
    gboolean is_untrusted; /* A server's certificate. */
    gint64 retry_after_s;
} Http;

Http http_new(const ImportSettings *settings, const char *ca_bundle_base64,
              GCancellable *cancellable);
void http_clear(Http *http);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Http, http_clear)

/* Later requests to the origin of `url` carry a copy of these. */
void http_authorize(Http *http, const char *url, const Credentials *credentials);

/* For an answer of up to 4 MiB. `accept` may be NULL. */
GBytes *http_get(Http *http, const char *url, const char *accept, GError **error);

/* Goes on where the intake ended, if the server still has the same file. If not, it begins anew. */
gboolean http_download(Http *http, const char *url, Ingest *ingest, GError **error);
