#pragma once

/* A volume is an object whose data is one file: a disk, a snapshot or an image.
 *
 * The durable record is the status. That of a disk or a snapshot:
 *   capacity, storageClassName, folder, format, preallocated   settled before the file is made
 *   base           the id and format of the cached file that it rests on; after a migration
 *                  also its `origin`, the id that it was first imported under
 *   provisioned    the file has been made, and is never made again
 *   missing        in a shared folder, the last look did not find it
 * That of an image:
 *   cache          the id and format of its file, which other images may share
 *   publishing     that file may still be in the image's work folder
 * That of all:
 *   awaits, reading, writer   its source; see source.h
 *   collects       it is being deleted, and was the last to need its cached file */

#include "agent/runtime/reconcile.h"
#include "disks/disk.h"
#include "disks/validate.h"

gboolean volume_is_image(const json_t *volume);

/* Its path is NULL before it has one, and while the configuration lacks its folder. */
Disk volume_file(const Config *config, const json_t *volume, const json_t *status);

/* What a guest sees. */
gint64 volume_bytes(const json_t *status);

/* The cached file that it is, or rests on. Both are NULL if there is none. */
const char *volume_cache_id(const json_t *volume, const json_t *status);
const char *volume_cache_format(const json_t *volume, const json_t *status);

char *volume_cache_target(const char *id);

/* No object may come to need such a file before it is gone. */
gboolean volume_cache_is_collected(const Agent *agent, const char *id);

void volume_link(const json_t *volume, Links *links);

gboolean volume_is_planned(const json_t *status);
gboolean volume_is_provisioned(const json_t *status);

/* The class that its status names, if that is ready. If not, it reports why. */
json_t *volume_find_class(ReconcileContext *ctx);

/* Reports a volume that has been made as ready, or as lost with this phase. */
void volume_report(ReconcileContext *ctx, const char *lost_phase);

/* Before a step that cannot be undone, since the status may be old. In a shared folder the last
 * look counts. A loss gives ERROR_NOT_FOUND, and has the volume report it. */
gboolean volume_check_file(const Agent *agent, const json_t *volume, GError **error);

/* image.c */
void image_record_content(json_t *status, const char *id, const ImageInfo *info);

/* volume_removal.c */
gboolean volume_clean_up(ReconcileContext *ctx);
