/* The parts of the agent that the API server answers from. */
#pragma once

#include "agent/metrics/metrics.h"
#include "agent/migration/protocol/peering.h"
#include "agent/store/history.h"

typedef struct {
    Runtime *runtime;
    const HostState *host;
    const Peering *peering;
    History *history;
    Metrics *metrics;
    Timer *pump; /* Runs the HTTP daemon. Set it when a body stream may have become ready. */
} ApiBackend;
