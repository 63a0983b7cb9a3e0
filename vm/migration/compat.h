/* Checks whether this host's libvirt can run a VM from another host. A failed check's error says
 * what this host lacks. */
#pragma once

#include "vm/libvirt/connection.h"
#include "vm/plan.h"

/* Runs on the source. Returns the `description` of a running domain that the target's checks need:
 * {xml, cpu, loaderBytes, serials}. Returns an empty object if the domain is off. */
json_t *compat_describe(virConnect *connection, const char *uuid, GError **error);

gboolean compat_check_names(virConnect *connection, const MachinePlan *plan, GError **error);
gboolean compat_check_machine_type(virConnect *connection, const MachinePlan *plan, GError **error);
gboolean compat_check_firmware(virConnect *connection, const MachinePlan *plan,
                               const json_t *description, GError **error);
gboolean compat_check_cpu(virConnect *connection, const MachinePlan *plan,
                          const json_t *description, GError **error);
