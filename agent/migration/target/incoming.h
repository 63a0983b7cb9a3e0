#pragma once

#include <stdatomic.h>

#include "agent/migration/protocol/identity.h"
#include "agent/migration/target/check.h"
#include "vm/migration/dst.h"

/* What the target keeps in memory while a machine arrives. Without it, the migration cannot be
 * committed. It is counted. The calls that work on it wait for one another, so the main thread only
 * makes it and drops it. */
typedef struct {
    Welcome *welcome;
    Identity *identity;
    _Atomic gint64 heard_us;
    GMutex mutex;
    Arrival *arrival;
    gboolean is_closed;
} Reception;

/* Takes over `welcome`. */
Reception *reception_new(Welcome *welcome, Identity *identity);
void reception_unref(gpointer reception);

/* The names of the files that the source has to send. */
json_t *reception_list_wanted(const Reception *reception);

gboolean reception_write(Reception *reception, const char *name, gint64 offset,
                         const GString *bytes, GError **error);
gboolean reception_end_file(Reception *reception, const char *name, GError **error);

/* Makes the disks that QEMU copies, and starts it. Returns the answer. */
json_t *reception_prepare(Reception *reception, const json_t *request, GError **error);

/* Succeeds if all of the machine is here. Its guest has not run yet. */
gboolean reception_finish(Reception *reception, const char *cookie, GError **error);
void reception_resume(Reception *reception);

/* After this, it makes and writes nothing. */
void reception_close(Reception *reception);
