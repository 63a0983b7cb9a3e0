/* Queries about StorageClasses. A class is ready while its directory is available. */
#pragma once

#include "agent/runtime/runtime.h"

/* Returns the name of the class for disks that do not specify one. */
const char *storage_class_default_name(const Store *store);

/* Returns the class named in the status of a disk or snapshot, or NULL. `volume` may be NULL. */
const StorageClass *storage_class_of(const Store *store, const Volume *volume);

/* These three accept NULL. */
gboolean storage_class_is_shared(const StorageClass *class);
gboolean storage_class_preallocates(const StorageClass *class);

/* Checks whether the class's disks may be overlays on files in the image cache. */
gboolean storage_class_allows_overlays(const StorageClass *class);

/* Fails if a disk of this size exceeds the class's whole file system. Succeeds if the class is NULL
 * or has not been measured. */
gboolean storage_class_check_capacity(const StorageClass *class, gint64 bytes, GError **error);

/* Gets the free space available to new disks. A shared directory may hang, so a worker measures it:
 * if there is no recent result, this requests one and fails with ERROR_NOT_FOUND. */
gboolean storage_class_measure(const Runtime *runtime, const StorageClass *class,
                               gint64 *available_bytes, GError **error);
