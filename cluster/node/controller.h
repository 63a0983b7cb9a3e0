#pragma once

#include "cluster/node/gpu_reservations.h"
#include "cluster/runtime/informer.h"
#include "cluster/runtime/lease.h"
#include "cluster/runtime/work_queue.h"

/* The work that is one host's. Of the cluster it watches its own Node, the records that name it,
 * what those refer to, and the GPU and storage classes. It stores nothing but in the objects. */
typedef struct {
    Streams *streams;
    Remote *cluster, *agent;
    gint64 heartbeat_ms;
    SyncQueue *pulse; /* For the Node and its Lease, which wait for nothing else. */
    SyncQueue *work;

    Informer *local[KIND_COUNT];
    char *name; /* The Host's. The rest waits until that is known. */
    Informer *node, *records;
    Informer
        *whole[KIND_COUNT]; /* The kinds that it copies whether or not an instance needs them. */
    GHashTable *watched;    /* A Mirror of one object, by its object_key. */
    Lease lease;

    json_t *departures;   /* By key, a Migration that has ended well since the record was tended. */
    GHashTable *arrivals; /* The migrations for which it has claimed a record. */
} NodeController;

NodeController *node_controller_new(Streams *streams, Remote *cluster, Remote *agent,
                                    gint64 heartbeat_ms);
void node_controller_free(NodeController *controller);

json_t *node_host(const NodeController *controller);

/* The record with this key, if it is this host's. */
json_t *node_find_instance(const NodeController *controller, const char *key);

/* The agent's object of the same kind and name, or NULL. */
json_t *node_find_local(const NodeController *controller, const json_t *object);

/* The mirror of the cluster's object of the same kind and name, which is begun if need be. */
Informer *node_watch(NodeController *controller, const json_t *object);

/* Chores, in node.c, boot.c, instance.c and sweep.c. */
gboolean node_sync(gpointer owner, const char *key, GError **error);
gboolean node_heartbeat(gpointer owner, const char *key, GError **error);
gboolean node_confirm_boot(gpointer owner, const char *key, GError **error);
gboolean node_sync_instance(gpointer owner, const char *key, GError **error);
gboolean node_sweep(gpointer owner, const char *key, GError **error);

/* node.c. Whether the Node of its name is this host's. */
gboolean node_is_registered(const NodeController *controller);

/* allocatable.c */

/* What the scheduler may give out here, as a demand. It takes in what the records' Pods hold. */
json_t *node_allocatable(const NodeController *controller);
/* Whether the GPUs that the class needs are free, and not promised to another copy. */
gboolean node_has_gpus_for(const NodeController *controller, const json_t *class_spec);

/* references.c */

/* The cluster's object of the same kind and name, if it is one for dvpnode. */
json_t *node_find_source(const Informer *informer, const json_t *object);
/* Makes or updates the agent's copy of an object of the cluster. */
gboolean node_copy(NodeController *controller, const json_t *source, GError **error);
/* The same for all that the record refers to, or only for what costs nothing to copy. It fails with
 * ERROR_TOO_MANY while an answer is yet to come, whose coming queues the record. */
gboolean node_copy_references(NodeController *controller, const json_t *record,
                              gboolean only_classes, GError **error);

/* admission.c. Makes the staged copy, or says why the host will not have it. */
json_t *node_admit(NodeController *controller, const json_t *record, GError **error);

/* deletion.c. Finds out whether a record is being deleted only because its CRD is, or its
 * group's. */
gboolean node_is_uninstalled(NodeController *controller, const json_t *record,
                             gboolean *is_uninstalled, GError **error);

/* unassigned.c */

/* For a copy whose record is not this host's. */
gboolean node_sync_unassigned(NodeController *controller, const json_t *copy, GError **error);
/* Stops the machine of a copy that the cluster has replaced, and leaves it to the host. */
gboolean node_abandon_copy(NodeController *controller, const json_t *copy, GError **error);
