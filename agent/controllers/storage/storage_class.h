#pragma once

#include "agent/runtime/agent_state.h"

/* What other objects ask of storage classes. */

/* The name of the class of a disk that names none. */
const char *storage_class_default(const Store *store);

/* The class that the status of a disk or a snapshot names, or NULL. */
json_t *storage_class_of(const Store *store, const json_t *status);

gboolean storage_class_is_shared(const json_t *class);
gboolean storage_class_preallocates(const json_t *class);

/* Whether its disks may rest on a file in the image cache. */
gboolean storage_class_takes_overlays(const json_t *class);

/* Fails if one disk of this size is more than the class's whole file system. A class that is
 * missing, or has not been measured, passes. */
gboolean storage_class_check_capacity(const json_t *class, gint64 bytes, GError **error);

/* What new disks may take of the class's file system. A shared folder may hang, so a worker
 * measures it: until there is a recent figure, this asks for one and gives ERROR_NOT_FOUND. */
gboolean storage_class_measure(const Agent *agent, const json_t *class, gint64 *available_bytes,
                               GError **error);
