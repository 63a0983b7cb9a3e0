#pragma once

#include <gio/gio.h>

#include "base/json.h"

/* The SHA-256 of a stream, and the other sums that a dataSource's `checksum` asks for. */
typedef struct Checksums Checksums;

/* `checksum` may be NULL. */
Checksums *checksums_new(json_t *checksum, GError **error);
void checksums_free(Checksums *sums);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Checksums, checksums_free)

void checksums_add(Checksums *sums, const void *bytes, size_t length);

/* Returns the SHA-256, or ERROR_INVALID if a sum is not as it was given. */
char *checksums_verify(Checksums *sums, GError **error);
