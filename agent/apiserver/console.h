#pragma once

#include "agent/apiserver/console_client.h"
#include "agent/runtime/agent_state.h"

/* Sessions on machines' serial ports, one for each machine. api/console.h has the protocol. */
typedef struct {
    Agent *agent;
    GQueue sessions;
} Consoles;

/* Takes over the client, and tells it if it is refused. */
void consoles_attach(Consoles *consoles, const json_t *vm, gboolean takes_over,
                     ConsoleClient *client);

/* Each leaves `sessions` once libvirt has let go of its port. */
void consoles_end_all(Consoles *consoles);

/* For the end of the process: it hangs up on those that are left. */
void consoles_abandon(Consoles *consoles);
