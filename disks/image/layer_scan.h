#pragma once

#include "disks/archive/unpack.h"
#include "disks/image/overlay.h"
#include "disks/image/variants.h"

#define DISK_DIRECTORY "/disk"

/* What the layers of a container image have shown so far. */
typedef struct {
    char *disk_path;    /* The first disk is kept here. */
    char *id;           /* That disk's. */
    GHashTable *places; /* Of the disks: a layer's digest and a position in it. */
    /* Texts for a message. */
    GPtrArray *disks;
    GPtrArray *others;
} LayerScan;

LayerScan layer_scan_new(const char *disk_path);
void layer_scan_clear(LayerScan *finds);

/* Takes over `text`, which describes something that is no disk. */
void layer_scan_add_other(LayerScan *finds, char *text);

/* Looks at a downloaded layer. Its content says whether it is a tar archive or the disk itself. */
gboolean layer_scan_add_layer(LayerScan *finds, Unpacking *blob, const Variant *variant,
                              const json_t *layer, Overlay *overlay, GError **error);
