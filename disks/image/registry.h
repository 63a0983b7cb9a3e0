/* A client for one repository of an OCI registry, which answers authentication challenges. */
#pragma once

#include "disks/image/http.h"
#include "disks/image/reference.h"

typedef struct {
    Http *http;
    ImageReference reference;
    Credentials login; /* Used only when the registry itself sends a challenge. */
    char *base_url;    /* Set by registry_get_root, which chooses https or http. */
} Registry;

/* Call registry_clear even after a failure. `secret` may be NULL. */
gboolean registry_open(Registry *registry, Http *http, const char *image, const Secret *secret,
                       GError **error);
void registry_clear(Registry *registry);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Registry, registry_clear)

/* Returns the manifest or index that the reference names. Call it before any other request. */
OciManifest *registry_get_root(Registry *registry, GError **error);

/* These verify the content against `digest`. A NULL or malformed digest is an error. */
OciManifest *registry_get_manifest(Registry *registry, const char *digest, GError **error);
OciConfig *registry_get_config(Registry *registry, const char *digest, GError **error);

/* Downloads a blob, or uses the descriptor's inline `data`. ingest_finish verifies the digest. */
gboolean registry_download(Registry *registry, const OciDescriptor *descriptor, Ingest *ingest,
                           GError **error);
