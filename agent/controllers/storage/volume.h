/* Code shared by volumes: disks, snapshots and images, whose data is one file each.
 * A volume's durable state is its status. That of a disk or snapshot has a plan (capacity, class,
 * directory, format and backing file), which is committed before the file is created. */
#pragma once

#include "agent/runtime/reconcile.h"
#include "disks/disk.h"
#include "disks/validate.h"

gboolean volume_is_image(const Volume *volume);

/* Returns the volume's file. The path is NULL until the volume has one, and while its directory is
 * not in the configuration. */
Disk volume_file(const Config *config, const Volume *volume);

/* Returns the virtual size, as a guest sees it, or 0 for NULL. */
gint64 volume_bytes(const Volume *volume);

/* Return the id and format of an image's cached file or a disk's backing file, or NULL if none. */
const char *volume_cache_id(const Volume *volume);
const char *volume_cache_format(const Volume *volume);

/* Returns the link target that the users of a cached file hold. */
char *volume_cache_target(const char *id);

/* Checks whether a cached file is being removed. Nothing may claim the id in the meantime. */
gboolean volume_cache_is_being_removed(const Runtime *runtime, const char *id);

void volume_link(const Volume *volume, Links *links);

/* These accept NULL. */
gboolean volume_is_planned(const Volume *volume);
gboolean volume_is_provisioned(const Volume *volume);

/* Returns the class named in the status if it is ready. Otherwise reports why, and returns NULL. */
const StorageClass *volume_find_class(ReconcileContext *ctx);

/* Reports a provisioned volume as ready, or as lost if a file is unavailable. */
void volume_report(ReconcileContext *ctx);

/* Checks that the volume's files exist, for use before an irreversible step, since the status may
 * be stale. For a shared directory it relies on the last probe. If a file is lost, it enqueues the
 * volume and fails with ERROR_NOT_FOUND. */
gboolean volume_check_file(const Runtime *runtime, const Volume *volume, GError **error);

/* image.c */
void image_record_content(Volume *image, const char *id, const ImageInfo *info);

/* volume_removal.c */
gboolean volume_clean_up(ReconcileContext *ctx);
