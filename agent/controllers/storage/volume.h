/* Code shared by volumes: disks, snapshots and images, whose data is one file each.
 *
 * A volume's durable state is its status. A disk or snapshot has:
 *   capacity, storageClassName, folder, format, preallocated
 *                  the plan, which is committed before the file is created
 *   base           the id and format of the backing file in the image cache; after a migration
 *                  also its `origin`, the id that it was first imported under
 *   provisioned    the file has been created, and is never created again
 *   missing        the last probe of a shared directory did not find the file
 * An image has:
 *   cache          the id and format of its file, which other images may share
 *   publishing     the file may still be in the image's work directory
 * Every volume has:
 *   awaits, reading, writer   see source.h
 *   collects       the volume is being deleted, and was the last user of its cached file */
#pragma once

#include "agent/runtime/reconcile.h"
#include "disks/disk.h"
#include "disks/validate.h"

gboolean volume_is_image(const json_t *volume);

/* Returns the volume's file. The path is NULL until the volume has one, and while its directory is
 * not in the configuration. */
Disk volume_file(const Config *config, const json_t *volume, const json_t *status);

/* Returns the virtual size, as a guest sees it. */
gint64 volume_bytes(const json_t *status);

/* Return the id and format of an image's cached file or a disk's backing file, or NULL if none. */
const char *volume_cache_id(const json_t *volume, const json_t *status);
const char *volume_cache_format(const json_t *volume, const json_t *status);

/* Returns the link target that the users of a cached file hold. */
char *volume_cache_target(const char *id);

/* Checks whether a cached file is being removed. Nothing may claim the id in the meantime. */
gboolean volume_cache_is_being_removed(const Agent *agent, const char *id);

void volume_link(const json_t *volume, Links *links);

gboolean volume_is_planned(const json_t *status);
gboolean volume_is_provisioned(const json_t *status);

/* Returns the class named in the status if it is ready. Otherwise reports why, and returns NULL. */
json_t *volume_find_class(ReconcileContext *ctx);

/* Reports a provisioned volume as ready, or with `lost_phase` if a file is unavailable. */
void volume_report(ReconcileContext *ctx, const char *lost_phase);

/* Checks that the volume's files exist, for use before an irreversible step, since the status may
 * be stale. For a shared directory it relies on the last probe. If a file is lost, it enqueues the
 * volume and fails with ERROR_NOT_FOUND. */
gboolean volume_check_file(const Agent *agent, const json_t *volume, GError **error);

/* image.c */
void image_record_content(json_t *status, const char *id, const ImageInfo *info);

/* volume_removal.c */
gboolean volume_clean_up(ReconcileContext *ctx);
