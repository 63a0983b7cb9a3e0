/* Receives the bytes of an image source, and checksums them while it writes them to a file. */
#pragma once

#include "base/progress.h"
#include "disks/archive/spool.h"
#include "disks/image/checksums.h"

/* An Ingest can outlive an interrupted transfer, so that the next transfer can resume it. */
typedef struct {
    char *path;
    gint64 max_bytes;
    ChecksumSpec *checksum; /* May be NULL. */
    Progress progress;
    char *if_range; /* The validator for If-Range, or NULL if the transfer cannot be resumed. */
    char *etag;     /* This and `last_modified` are from the first response, or NULL. */
    char *last_modified;

    Checksums *sums;
    Spool *spool;
} Ingest;

/* Starts from the first byte. `total_bytes` is 0 if the size is unknown. */
gboolean ingest_begin(Ingest *ingest, gint64 total_bytes, GError **error);

/* A failure discards the data received so far. */
gboolean ingest_write(Ingest *ingest, const void *bytes, size_t length, GCancellable *cancellable,
                      GError **error);

/* Calls ingest_begin and reads a whole file or pipe, whose length must be `total_bytes`. */
gboolean ingest_read(Ingest *ingest, int fd, gint64 total_bytes, GCancellable *cancellable,
                     GError **error);

/* Returns the SHA-256 of the source's bytes, if they are complete and match the checksums. */
char *ingest_finish(Ingest *ingest, GError **error);

/* Abandons the current transfer, so that the next one starts from the first byte. */
void ingest_drop(Ingest *ingest);
void ingest_clear(Ingest *ingest);
