#pragma once

#include "disks/archive/members.h"

/* What a container's file system has at one path, or at any depth below it. The layers are applied
 * from the top down, so each shows only what the earlier ones have neither replaced nor whited out.
 */
typedef struct {
    char *path;
    GHashTable *covered;    /* Names that a higher layer has. */
    GHashTable *sealed;     /* Names below which no lower layer can add anything. */
    gboolean is_opaque;     /* The path itself is sealed. */
    GPtrArray *links;       /* Where the links that lead elsewhere point. */
    char *unreadable_layer; /* Describes a higher layer that could not be applied, or is NULL. */
} Overlay;

Overlay *overlay_new(const char *path);
void overlay_free(Overlay *overlay);

/* Whether the name is the overlay's path or lies below it. */
gboolean overlay_contains(const Overlay *overlay, const char *name);

/* The members that show in the next layer down, which is the tar archive at `layer_path`. */
GPtrArray *overlay_apply(Overlay *overlay, const char *layer_path, GCancellable *cancellable,
                         GError **error);
