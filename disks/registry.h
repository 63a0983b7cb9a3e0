#pragma once

#include "disks/http.h"

/* The parts of a validated image reference, with Docker's defaults filled in. */
typedef struct {
    char *host;
    char *repository;
    char *version; /* A digest, or else a tag. */
} ImageReference;

ImageReference image_reference_parse(const char *text);
void image_reference_clear(ImageReference *reference);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ImageReference, image_reference_clear)

/* Downloads the layer that lies `depth` below the top of the image for linux/amd64, and has the
 * intake check its digest. `is_archive` is FALSE for an artifact that is the file itself. */
gboolean registry_download(Http *http, const char *image, const json_t *secret, unsigned depth,
                           Intake *intake, gboolean *is_archive, GError **error);
