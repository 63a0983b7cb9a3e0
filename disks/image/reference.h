/* Parses container image references, and matches them against registry logins. */
#pragma once

#include <glib.h>

#define DOCKER_HUB "docker.io"

/* The parts of a validated image reference, with Docker's defaults filled in. */
typedef struct {
    char *host;
    char *repository;
    char *version; /* A digest, or else a tag. */
} ImageReference;

ImageReference image_reference_parse(const char *text);
void image_reference_clear(ImageReference *reference);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ImageReference, image_reference_clear)

/* Scores how closely a key of a Docker configuration's `auths` matches the image. A longer path
 * scores higher. Returns 0 if the key is for another registry or repository. */
size_t image_reference_match(const ImageReference *reference, const char *key);
