/* Finds and downloads the single disk in a container image or an OCI artifact. */
#pragma once

#include "disks/image/registry.h"

/* The state of a search. It persists across attempts, so that a failed download does not repeat the
 * earlier layers. */
typedef struct ContainerSearch ContainerSearch;

void container_search_free(ContainerSearch *search);

/* Checks whether the search has processed layers that a retry can skip. `search` may be NULL. */
gboolean container_search_has_progress(const ContainerSearch *search);

/* Leaves the disk, which may still be packed, at `ingest->path` and returns its id. `*state` starts
 * as NULL. After ERROR_FAILED another call resumes the search, if the directory is unchanged. */
char *container_fetch(ContainerSearch **state, Registry *registry, Ingest *ingest, GError **error);
