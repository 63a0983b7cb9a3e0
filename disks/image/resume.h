#pragma once

#include "disks/image/transport.h"

/* Begins the intake for an answer with the whole file, and notes its validators. */
gboolean resume_begin(Ingest *ingest, const Transport *transport, GError **error);

/* Checks that an answer with the status 206 continues the intake, or begins the intake with it. */
gboolean resume_check(Ingest *ingest, const Transport *transport, GError **error);

/* Drops what has come so far, so that the next try starts from the first byte. */
gboolean resume_fail(Ingest *ingest, GError **error);
