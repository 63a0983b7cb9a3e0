/* Serial console sessions, at most one for each VM. api/console.h defines the protocol. */
#pragma once

#include "agent/apiserver/console_client.h"
#include "agent/runtime/runtime.h"

typedef struct {
    Runtime *runtime;
    GQueue sessions;
} Consoles;

/* Takes ownership of `client`, and sends it an error frame if the session is refused. `force` ends
 * another client's session on the same VM. */
void consoles_attach(Consoles *consoles, const Vm *vm, gboolean force, ConsoleClient *client);

/* Ends every session. Each is removed from `sessions` once libvirt has released its port. */
void consoles_end_all(Consoles *consoles);

/* Disconnects the remaining clients when the process exits. */
void consoles_disconnect_all(Consoles *consoles);
