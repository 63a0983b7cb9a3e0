/* Validates the domain XML that a peer sends, and adapts it to this host. */
#pragma once

#include "base/xml.h"
#include "vm/plan.h"

/* Keeps everything that the guest sees in the XML of the running domain, and takes host files,
 * devices and CPUs from the plan. Fails with ERROR_INVALID for an element that dvpnode's domains do
 * not have. Reads nothing from the host. */
xmlDoc *migration_dst_adapt_xml(const char *sent, const MachinePlan *plan, GError **error);
