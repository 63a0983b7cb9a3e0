#pragma once

#include <gio/gio.h>
#include <stdatomic.h>

#include "base/json.h"
#include "disks/format.h"

typedef struct {
    json_t *http; /* A validated dataSource.http. */
    const char *const *import_dirs;
    char *path;
    /* Other threads may read these two during the import. */
    _Atomic gint64 received_bytes;
    _Atomic gint64 total_bytes;
    ImageFacts facts;
} ImageImport;

/* Fetches, verifies and inspects an image in one pass, keeping holes. The file appears at `path`,
 * read-only, only if all of that succeeds. ERROR_INVALID means that another try is pointless. */
gboolean image_import(ImageImport *import, GCancellable *cancellable, GError **error);
