#pragma once

#include "disks/members.h"

/* What a container's file system has at one path, or directly in it. The layers are applied from
 * the top down, so each one shows only what the earlier ones have neither replaced nor whited out.
 */
typedef struct {
    char *path;
    GHashTable *covered; /* Names. */
    gboolean is_opaque;  /* No lower layer can add anything. */
    GPtrArray *links;    /* Where the links that lead elsewhere point. */
} Overlay;

Overlay *overlay_new(const char *path);
void overlay_free(Overlay *overlay);

/* The members that show in the next layer down, which is the tar archive at `layer_path`. */
GPtrArray *overlay_apply(Overlay *overlay, const char *layer_path, GCancellable *cancellable,
                         GError **error);
