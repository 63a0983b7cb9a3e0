#pragma once

#include <gio/gio.h>

typedef struct {
    const char *url;
    const char *ca_bundle_base64;   /* NULL trusts the host's certificates. */
    const char *const *import_dirs; /* Where a file:// URL may point. */
    GCancellable *cancellable;
    /* `total_bytes` is 0 when the source does not say. */
    gboolean (*consume)(const void *bytes, size_t length, gint64 total_bytes, gpointer data,
                        GError **error);
    gpointer data;
} Fetch;

/* Streams the URL's content to `consume`. ERROR_INVALID means that another try is pointless.
 * Messages never hold an HTTP URL, which may carry a token. */
gboolean fetch_run(const Fetch *fetch, GError **error);
