/* Validates the domain XML that a peer sends, and adapts it to this host. */
#pragma once

#include "base/xml.h"
#include "vm/plan.h"

/* Returns `sent` with its guest-visible hardware unchanged, and with the host's files, devices and
 * CPUs taken from the plan. Fails with ERROR_INVALID for an element that dvpnode's domains do not
 * have. Reads nothing from the host. */
xmlDoc *migration_dst_adapt_xml(const char *sent, const MachinePlan *plan, GError **error);
