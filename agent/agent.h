/* Starts and runs the agent: creates its subsystems and connects them to the store. */
#pragma once

#include "agent/apiserver/server.h"
#include "agent/runtime/controllers.h"
#include "agent/runtime/expiry.h"

/* Owns the subsystems. Each of them is given only the parts that it uses. */
typedef struct {
    Runtime runtime;
    HostState host;
    Controllers controllers;
    ApiBackend backend;
    Server *server;
    Expiry *expiry;
    gint64 clock_offset_us; /* See clock_jump.h. */
} Agent;

/* Creates the subsystems. They do no work until the main loop runs. The arguments must outlive the
 * agent. Call agent_clear after a failure too. */
gboolean agent_start(Agent *agent, const Config *config, const Driver *driver, const char *boot_id,
                     GError **error);
void agent_clear(Agent *agent);

/* Serves until SIGTERM or SIGINT. VMs keep running after it returns. */
gboolean agent_run(const Config *config, GError **error);
