/* Imports an image: fetches its source, unpacks and validates it, and leaves a read-only file in a
 * work directory. */
#pragma once

#include "disks/disk.h"
#include "disks/image/container.h"
#include "disks/validate.h"

/* The state of an import, which persists across attempts. */
typedef struct {
    const ImportSettings *settings;
    char *dir;
    DataSource *source; /* Validated. */
    Secret *secret;     /* The source's credentials, or NULL. */
    int upload_fd;      /* For the type Upload, of length `upload_bytes`. Otherwise -1. */
    gint64 upload_bytes;
    Disk disk; /* For the type ObjectRef. */

    Ingest ingest;
    ContainerSearch *search; /* For the type ContainerImage. */
    /* Other threads may read this field and `ingest.progress`. */
    _Atomic gboolean is_validating;

    /* The results of an attempt. `id` identifies the content, and is NULL until one succeeds. */
    gint64 retry_after_s;
    char *id;
    ImageInfo info;
} Import;

/* Returns a reference-counted import, which takes ownership of `dir`. */
Import *import_new(const ImportSettings *settings, char *dir, const DataSource *source,
                   const Secret *secret);
void import_unref(gpointer import);

/* Runs one attempt. ERROR_INVALID means that a retry is pointless. A failure removes the work
 * directory, unless the next attempt can resume from it. */
gboolean import_run(Import *import, GCancellable *cancellable, GError **error);

char *import_result_path(const char *dir);

/* Moves the result to `path` and removes the work directory. An existing file at `path` has the
 * same content and is kept. Fails with ERROR_NOT_FOUND if neither file exists. */
gboolean import_publish(const char *dir, const char *path, GError **error);
