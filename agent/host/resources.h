#pragma once

#include "agent/config/config.h"
#include "model/resources.h"

/* What a run with these settings takes from the host, with QEMU's overhead. */
Amounts amounts_of_run(const json_t *settings, const Config *config);

/* The host's own, as the kernel tells it now. */
Amounts amounts_of_host(const Config *config);

/* What machines can have of that: less the reserve, and times the overcommit. */
Amounts amounts_allocatable(Amounts capacity, const Config *config);
