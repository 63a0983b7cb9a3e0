/* Selects the manifests of a container image that match this host's platform. */
#pragma once

#include "disks/image/registry.h"

/* How well a manifest's platform matches this host. Lower is better. */
typedef enum {
    PLATFORM_EXACT,       /* linux/amd64 */
    PLATFORM_NEWER_CPU,   /* linux/amd64/v2 and later */
    PLATFORM_UNSPECIFIED, /* No platform. */
    PLATFORM_MISMATCH,
} PlatformMatch;

/* A manifest that may hold the disk. */
typedef struct {
    PlatformMatch match;
    char *digest; /* NULL unless it comes from an index. */
    OciDescriptorList *layers;
    gboolean is_artifact; /* Its layers are standalone files, not a file system. */
    TextList *diff_ids;   /* If known, equal for variants that differ only in compression. */
} Variant;

/* Returns the Variants under `root` that match this host, best first, including those in nested
 * indexes. Appends a description of each other entry to `others`. */
GPtrArray *variants_collect(Registry *registry, const OciManifest *root, GPtrArray *others,
                            GError **error);
