#pragma once

#include "disks/image/registry.h"

/* The search for the one disk in a container image or an OCI artifact. It lasts over several tries,
 * so that a broken download does not repeat the layers before it. */
typedef struct ContainerSearch ContainerSearch;

void container_search_free(ContainerSearch *search);

/* Whether it has downloaded layers that the next try would otherwise repeat. It may be NULL. */
gboolean container_search_has_progress(const ContainerSearch *search);

/* Leaves the disk at the intake's path, perhaps still packed, and returns its id. `*state` starts
 * as NULL. After ERROR_FAILED another call can go on with it, if the directory is left as it is. */
char *container_fetch(ContainerSearch **state, Registry *registry, Ingest *ingest, GError **error);
