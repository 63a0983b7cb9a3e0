#pragma once

#include "base/progress.h"
#include "disks/archive/spool.h"
#include "disks/image/checksums.h"

/* Takes in a source's bytes: in one pass it sums them and spools them to `path`. It can outlive a
 * broken transfer, so that the next one goes on where that ended. */
typedef struct {
    char *path;
    gint64 max_bytes;
    json_t *checksum; /* As in a dataSource, or NULL. */
    Progress progress;
    char *version; /* What the server calls the file, or NULL if there is no going on. */
    char *etag;    /* These two are as the first answer gave them, or NULL. */
    char *last_modified;

    Checksums *sums;
    Spool *spool;
} Ingest;

/* Starts from the first byte. `total_bytes` is 0 if the source does not say. */
gboolean ingest_begin(Ingest *ingest, gint64 total_bytes, GError **error);

/* A failure drops what has come so far. */
gboolean ingest_write(Ingest *ingest, const void *bytes, size_t length, GCancellable *cancellable,
                      GError **error);

/* Begins, and takes in all of a file or a pipe, which must come to `total_bytes`. */
gboolean ingest_read(Ingest *ingest, int fd, gint64 total_bytes, GCancellable *cancellable,
                     GError **error);

/* Returns the SHA-256 of the source's bytes, if they were whole and match the checksums. */
char *ingest_finish(Ingest *ingest, GError **error);

void ingest_drop(Ingest *ingest);
void ingest_clear(Ingest *ingest);
