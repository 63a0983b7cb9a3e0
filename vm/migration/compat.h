#pragma once

#include "vm/libvirt/connection.h"
#include "vm/plan.h"

/* Whether this host's libvirt can run another host's machine. Each fails with what it lacks. */

/* On the source: what the target has to know of a running domain. Gives an empty object for one
 * that is off. */
json_t *compat_describe(virConnect *connection, const char *uuid, GError **error);

gboolean compat_check_names(virConnect *connection, const MachinePlan *plan, GError **error);
gboolean compat_check_machine_type(virConnect *connection, const MachinePlan *plan, GError **error);
gboolean compat_check_firmware(virConnect *connection, const MachinePlan *plan,
                               const json_t *description, GError **error);
gboolean compat_check_cpu(virConnect *connection, const MachinePlan *plan,
                          const json_t *description, GError **error);
