/* Hotplugs, unplugs, grows and throttles a running domain's disks. Every call is idempotent. */
#pragma once

#include "vm/libvirt/connection.h"
#include "vm/plan.h"

gboolean domain_plug_disks(virConnect *connection, const MachinePlan *plan, GError **error);

/* SCSI disks are removed without the guest's cooperation. */
gboolean domain_unplug_disks(virConnect *connection, const MachinePlan *plan, GError **error);

gboolean domain_grow_disk(virConnect *connection, const char *uuid, const char *path,
                          gint64 size_bytes, GError **error);

gboolean domain_limit_disk(virConnect *connection, const char *uuid, const char *path,
                           DiskLimits limits, GError **error);
