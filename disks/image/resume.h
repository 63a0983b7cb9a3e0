/* Resumes an interrupted HTTP download, provided that the file on the server has not changed. */
#pragma once

#include "disks/image/transport.h"

/* Starts `ingest` for a response with the whole file, and saves its ETag and Last-Modified. */
gboolean resume_begin(Ingest *ingest, const Transport *transport, GError **error);

/* Checks that a 206 response continues `ingest`, or starts `ingest` if no range was requested. */
gboolean resume_check(Ingest *ingest, const Transport *transport, GError **error);

/* Fails, and discards the data received so far, so that the next attempt starts over. */
gboolean resume_fail(Ingest *ingest, GError **error);
