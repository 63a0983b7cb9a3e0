/* Searches the downloaded layers of a container image for disks, and keeps the first disk found. */
#pragma once

#include "disks/archive/unpack.h"
#include "disks/image/overlay.h"
#include "disks/image/variants.h"

#define DISK_DIRECTORY "/disk"

/* The results from the layers scanned so far. */
typedef struct {
    char *disk_path;       /* The first disk is moved to this path. */
    char *id;              /* The first disk's content id. */
    GHashTable *locations; /* For each disk, its layer's digest and its position there. */
    /* Descriptions of the disks and of the other files, for error messages. */
    GPtrArray *disks;
    GPtrArray *others;
} LayerScan;

LayerScan layer_scan_new(const char *disk_path);
void layer_scan_clear(LayerScan *scan);

/* Takes ownership of `text`, which describes something that is not a disk. */
void layer_scan_add_other(LayerScan *scan, char *text);

/* Scans a downloaded layer. Its content decides whether it is a tar archive or the disk itself. */
gboolean layer_scan_add_layer(LayerScan *scan, Unpacking *blob, const Variant *variant,
                              const OciDescriptor *layer, Overlay *overlay, GError **error);
