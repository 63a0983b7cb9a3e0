#pragma once

#include "disks/credentials.h"
#include "disks/import_settings.h"
#include "disks/intake.h"

/* GET requests. Redirects are followed, but an https URL never leads to http, and credentials go to
 * the first host alone. ERROR_INVALID means that another try is pointless. Messages never hold the
 * URL, which may carry a token. */
typedef struct {
    const ImportSettings *settings;
    const char *ca_bundle_base64; /* NULL trusts the host's certificates. */
    GCancellable *cancellable;
    Credentials credentials;

    /* What the last request found. */
    char *challenge; /* With the status 401. */
    gboolean lacks_tls;
    gint64 retry_after_s;
} Http;

void http_clear(Http *http);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Http, http_clear)

/* For an answer of up to 4 MiB. `accept` may be NULL. */
GBytes *http_get(Http *http, const char *url, const char *accept, GError **error);

/* Goes on where the intake ended, if the server still has the same file. If not, it begins anew. */
gboolean http_download(Http *http, const char *url, Intake *intake, GError **error);
