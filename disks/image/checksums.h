#pragma once

#include <gio/gio.h>

#include "base/json.h"

/* The SHA-256 of a stream, and the other sums that a dataSource's `checksum` asks for. */
typedef struct Sums Sums;

/* `checksum` may be NULL. */
Sums *sums_new(json_t *checksum, GError **error);
void sums_free(Sums *sums);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sums, sums_free)

void sums_add(Sums *sums, const void *bytes, size_t length);

/* Returns the SHA-256, or ERROR_INVALID if a sum is not as it was given. */
char *sums_verify(Sums *sums, GError **error);
