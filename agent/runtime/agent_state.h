/* The state of a running agent, through which its subsystems reach each other. */
#pragma once

#include "agent/config/config.h"
#include "agent/runtime/work_queue.h"
#include "agent/store/relations.h"

typedef struct Controllers Controllers;
typedef struct Hypervisor Hypervisor;
typedef struct Nat Nat;
typedef struct GpuPool GpuPool;
typedef struct ResourceAllocator ResourceAllocator;
typedef struct Expiry Expiry;
typedef struct History History;
typedef struct Server Server;
typedef struct Metrics Metrics;
typedef struct Peering Peering;

/* For the main thread only. */
typedef struct {
    const Config *config;
    char *boot_id;
    gint64 clock_offset_us; /* See clock_jump.h. */
    gint64 started_us;      /* Monotonic. */
    const Controllers *controllers;
    Store *store;
    Relations *relations;
    Workers *workers;
    WorkQueue *queue;
    Hypervisor *hypervisor;
    GpuPool *gpus;
    ResourceAllocator *allocator;
    Expiry *expiry;
    History *history;
    Server *server;
    Metrics *metrics;
    Peering *peering;
} Agent;
