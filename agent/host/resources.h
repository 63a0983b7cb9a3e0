#pragma once

#include "agent/config/config.h"
#include "model/resources.h"

/* What a run with these settings takes from the host, with QEMU's overhead. */
ResourceList resources_of_run(const json_t *settings, const Config *config);

/* The host's own, as the kernel tells it now. */
ResourceList resources_of_host(const Config *config);

/* What machines can have of that: less the reserve, and times the overcommit. */
ResourceList resources_allocatable(ResourceList capacity, const Config *config);
