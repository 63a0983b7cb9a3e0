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

/* A place among the layers of the image for linux/amd64. Zeroed, it is the top. */
typedef struct {
    json_t *layers; /* If the tag moves to others, it is the top again. */
    unsigned depth;
} LayerCursor;

/* Downloads that layer, and has the intake check its digest. `is_archive` is FALSE for an artifact
 * that is the file itself. */
gboolean registry_download(Http *http, const char *image, const json_t *secret, LayerCursor *cursor,
                           Intake *intake, gboolean *is_archive, GError **error);
