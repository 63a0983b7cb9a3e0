/* What every part of the agent shares: the settings, the objects and the means to act on them. */
#pragma once

#include "agent/config/config.h"
#include "agent/runtime/work_queue.h"
#include "agent/store/relations.h"

typedef struct Controllers Controllers;
typedef struct Driver Driver;
typedef struct HostState HostState;

/* For the main thread only. */
typedef struct {
    const Config *config;
    const Controllers *controllers;
    const Driver *driver;
    Store *store;
    Relations *relations;
    Workers *workers;
    WorkQueue *queue;
} Runtime;
