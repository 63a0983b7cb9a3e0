#pragma once

#include <gio/gio.h>

#include "agent/migration/protocol/identity.h"
#include "base/json.h"

#define PEER_API "/v1"

enum {
    PEER_MOST_BODY_BYTES = 16 * 1024 * 1024,
};

/* Calls one peer, on one connection where it can. For one worker at a time. */
typedef struct Caller Caller;

Caller *caller_new(const Identity *identity, json_t *peer, unsigned timeout_s);
void caller_free(Caller *caller);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Caller, caller_free)

/* For the calls that follow. The time to connect stays as it was. */
void caller_set_timeout(Caller *caller, unsigned timeout_s);

/* Paths are below PEER_API. `body` may be NULL. With no answer, the error is ERROR_UNREACHABLE. */
json_t *caller_post(Caller *caller, const char *path, const json_t *body, GCancellable *cancellable,
                    GError **error);
gboolean caller_put(Caller *caller, const char *path, const char *bytes, gsize length,
                    GCancellable *cancellable, GError **error);

/* Whether the peer has ever been reached. */
gboolean caller_has_connected(const Caller *caller);
