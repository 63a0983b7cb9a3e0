/* Checks whether this host's libvirt can run a VM from another host. A failed check's error says
 * what this host lacks. */
#pragma once

#include "vm/libvirt/connection.h"
#include "vm/plan.h"

/* Runs on the source. Returns an empty description if the domain is off. */
RunningDomain *compat_describe(virConnect *connection, const char *uuid, GError **error);

gboolean compat_check_names(virConnect *connection, const MachinePlan *plan, GError **error);
gboolean compat_check_machine_type(virConnect *connection, const MachinePlan *plan, GError **error);
/* `description` may be NULL. */
gboolean compat_check_firmware(virConnect *connection, const MachinePlan *plan,
                               const RunningDomain *description, GError **error);
gboolean compat_check_cpu(virConnect *connection, const MachinePlan *plan,
                          const RunningDomain *description, GError **error);
