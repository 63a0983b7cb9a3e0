#pragma once

#include "vm/libvirt/connection.h"
#include "vm/plan.h"

/* Changes to the disks of a running domain. Each can be made twice. */

gboolean domain_plug_disks(virConnect *connection, const MachinePlan *plan, GError **error);

/* A SCSI disk goes without the guest's consent. */
gboolean domain_unplug_disks(virConnect *connection, const MachinePlan *plan, GError **error);

gboolean domain_grow_disk(virConnect *connection, const char *uuid, const char *path,
                          gint64 size_bytes, GError **error);

gboolean domain_limit_disk(virConnect *connection, const char *uuid, const char *path,
                           DiskLimits limits, GError **error);
