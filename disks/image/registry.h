#pragma once

#include "disks/image/http.h"
#include "disks/image/reference.h"

/* A client for one repository of an OCI registry. It answers a challenge on any request. */
typedef struct {
    Http *http;
    ImageReference reference;
    Credentials login; /* It is sent only when the registry itself asks. */
    char *base_url;    /* NULL until the registry has answered over https or http. */
} Registry;

/* It has to be cleared after a failure too. `secret` may be NULL. */
gboolean registry_open(Registry *registry, Http *http, const char *image, const json_t *secret,
                       GError **error);
void registry_clear(Registry *registry);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Registry, registry_clear)

/* The manifest or index that the reference names. This comes before the other requests. */
json_t *registry_get_root(Registry *registry, GError **error);

/* These check the content against the digest, which may be NULL or malformed. */
json_t *registry_get_manifest(Registry *registry, const char *digest, GError **error);
json_t *registry_get_config(Registry *registry, const char *digest, GError **error);

/* Takes the blob from the descriptor's `data` if it has any. ingest_finish checks the digest. */
gboolean registry_download(Registry *registry, const json_t *descriptor, Ingest *ingest,
                           GError **error);
