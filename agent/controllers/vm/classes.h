/* Checks a VM's size, priority and placement against its classes and the Host. Each function
 * returns the blocker, or NULL. */
#pragma once

#include "agent/controllers/vm/machine.h"

typedef struct {
    const VmClass *class; /* NULL unless it is ready. */
    gboolean allows_size;
} ClassMatch;

Blocker *machine_resolve_class(Machine *machine, ClassMatch *match);
Blocker *machine_resolve_priority(Machine *machine);

/* Sets `evicts` if the blocker also forces a running VM to stop. */
Blocker *machine_check_placement(Machine *machine, gboolean *evicts);

/* This blocker always forces a running VM to stop. */
Blocker *machine_check_host_shutdown(const Machine *machine);
