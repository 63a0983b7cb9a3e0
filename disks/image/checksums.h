/* Computes the SHA-256 of a stream, and verifies the digests in a dataSource's `checksum`. */
#pragma once

#include <gio/gio.h>

#include "api/typed.h"

typedef struct Checksums Checksums;

/* `checksum` may be NULL. */
Checksums *checksums_new(const ChecksumSpec *checksum, GError **error);
void checksums_free(Checksums *sums);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Checksums, checksums_free)

void checksums_add(Checksums *sums, const void *bytes, size_t length);

/* Returns the SHA-256 in hex, or NULL with ERROR_INVALID if a digest does not match. */
char *checksums_verify(Checksums *sums, GError **error);
