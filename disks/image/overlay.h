/* Works out which files a container's file system has at or below one path. Layers are applied from
 * the top down, so a file is visible only if no higher layer replaces it or whites it out. */
#pragma once

#include "disks/archive/members.h"

typedef struct {
    char *path;
    GHashTable *covered;    /* Names that a higher layer defines or removes. */
    GHashTable *sealed;     /* Names below which no lower layer can add anything. */
    gboolean is_opaque;     /* `path` itself is sealed. */
    GPtrArray *links;       /* The targets of links that lead out of `path`. */
    char *unreadable_layer; /* Describes a higher layer that could not be applied, or is NULL. */
} Overlay;

Overlay *overlay_new(const char *path);
void overlay_free(Overlay *overlay);

/* Checks whether `name` is the overlay's path or is below it. */
gboolean overlay_contains(const Overlay *overlay, const char *name);

/* Applies the next lower layer, the tar archive at `layer_path`. Returns its visible Members. */
GPtrArray *overlay_apply(Overlay *overlay, const char *layer_path, GCancellable *cancellable,
                         GError **error);
