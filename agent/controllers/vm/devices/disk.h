/* A VM's disks and images: those in its spec, and those of its attachments. */
#pragma once

#include "agent/controllers/vm/devices/device.h"

extern const DeviceOps disk_device_ops;

/* Checks that every disk and image in the spec is usable. */
gboolean disk_device_is_resolved(const Device *device);

/* Adds a volume for each of the settings' blockDeviceRefs. `runtime` needs only its `config`. */
void disk_device_plan_spec(MachinePlan *plan, const Runtime *runtime, const Settings *settings,
                           const GPtrArray *volumes);

/* Adds the spec's volumes to the plan of a live change, and claims those that are new. */
void disk_device_plan_live(Device *device, MachinePlan *plan);

/* Adds the attachment's volume. See agent/controllers/storage/attachment.h. */
void disk_device_plan_attachment(MachinePlan *plan, const Runtime *runtime,
                                 const Attachment *attachment);

/* `claim` may be NULL. */
gboolean disk_device_is_in_domain(const DeviceClaim *claim, const DomainInfo *info);
