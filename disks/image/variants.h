#pragma once

#include "disks/image/registry.h"

/* How well a manifest suits this host. Lower is better. */
typedef enum {
    FIT_EXACT,       /* linux/amd64 */
    FIT_NEWER_CPU,   /* linux/amd64/v2 and later */
    FIT_UNSPECIFIED, /* No platform. */
    FIT_NONE,
} Fit;

/* A manifest that may hold the disk. */
typedef struct {
    Fit fit;
    char *digest; /* NULL unless it comes from an index. */
    json_t *layers;
    gboolean is_artifact; /* Its layers are files, and make no file system. */
    json_t *identity;     /* The same for one image in two compressions. */
} Variant;

/* The manifests under `root` that suit this host, the best first, through nested indexes. Appends a
 * description of each other entry to `others`. */
GPtrArray *variants_collect(Registry *registry, json_t *root, GPtrArray *others, GError **error);
