#pragma once

#include "base/xml.h"
#include "vm/plan.h"

/* Turns a peer's XML of a running domain into this host's. What the guest sees stays. Whatever
 * names a file, a device or a CPU of the host comes from the plan, and an element that dvpnode's
 * domains do not have is refused, with ERROR_INVALID. Reads nothing from the host. */
xmlDoc *migration_dst_adapt_xml(const char *sent, const MachinePlan *plan, GError **error);
