#pragma once

#include "disks/disk.h"
#include "disks/image/container.h"
#include "disks/validate.h"

/* From a source to a vetted, read-only file in a work folder. It lasts over several tries. */
typedef struct {
    const ImportSettings *settings;
    char *dir;
    json_t *source; /* A validated dataSource. */
    json_t *secret; /* With its credentials, or NULL. */
    int upload_fd;  /* For the type Upload, with its length. Else -1. */
    gint64 upload_bytes;
    Disk disk; /* For the type ObjectRef. */

    Ingest ingest;
    ContainerSearch *search; /* For the type ContainerImage. */
    /* Other threads may read this, and the intake's progress. */
    _Atomic gboolean is_validating;

    /* What a try leaves. The id stands for the content, and is NULL until one succeeds. */
    gint64 retry_after_s;
    char *id;
    ImageInfo info;
} Import;

/* It is counted, and takes over `dir`. */
Import *import_new(const ImportSettings *settings, char *dir, const json_t *source,
                   const json_t *secret);
void import_unref(gpointer import);

/* ERROR_INVALID means that another try is pointless. A failure leaves the folder only if the next
 * try can go on from it. */
gboolean import_run(Import *import, GCancellable *cancellable, GError **error);

char *import_result_path(const char *dir);

/* Moves the result to `path` and removes the folder. A file that is at `path` has the same content,
 * and stays. ERROR_NOT_FOUND if there is neither. */
gboolean import_publish(const char *dir, const char *path, GError **error);
