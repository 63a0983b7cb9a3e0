/* The node controller, which syncs one host's agent with the cluster. It watches the host's Node,
 * the instances placed there, the objects that they refer to, and all GPU and storage classes. All
 * its persistent state is in API objects. */
#pragma once

#include "base/queue.h"
#include "base/timer.h"
#include "cluster/node/gpu_reservations.h"
#include "cluster/runtime/informer.h"
#include "cluster/runtime/lease.h"

typedef struct {
    Streams *streams;
    Remote *cluster, *agent, *lease_remote;
    gint64 heartbeat_ms;
    Queue *node_queue; /* For the Node, so that a backlog of other work cannot delay it. */
    Queue *queue;
    Timer *check_timer; /* Starts and stops the queues and the Lease. */

    Informer *local[KIND_COUNT];
    char *name; /* The Host's name. The two informers below and the Lease start once it is known. */
    Informer *node, *instances;
    Informer *always_copied[KIND_COUNT]; /* For the kinds that are copied even if unused. */
    GHashTable *watched;                 /* Single-object informers, by object_key. */
    Lease *lease;

    /* By instance key, an outgoing Migration that succeeded and was deleted since the last sync. */
    GHashTable *completed_outgoing;
    /* The names of the incoming migrations for which this host has claimed an instance. */
    GHashTable *claimed_incoming;
} NodeController;

NodeController *node_controller_new(Streams *streams, Remote *cluster, Remote *agent,
                                    gint64 heartbeat_ms);
void node_controller_free(NodeController *controller);

const Host *node_host(const NodeController *controller);

/* Returns the cluster instance with this key if it is placed on this host, or NULL. */
const Instance *node_find_instance(const NodeController *controller, const char *key);

/* Returns the agent's object of the same kind and name, or NULL. */
const Object *node_find_local(const NodeController *controller, AnyObject any);

/* Returns an informer for the cluster's object of the same kind and name. Starts one if needed. */
Informer *node_watch(NodeController *controller, const Object *object);

/* Sync functions, in node.c, boot.c, instance.c and sweep.c. */
gboolean node_sync(gpointer owner, const char *key, GError **error);
gboolean node_confirm_boot(gpointer owner, const char *key, GError **error);
gboolean node_sync_instance(gpointer owner, const char *key, GError **error);
gboolean node_sweep(gpointer owner, const char *key, GError **error);

/* node.c. Checks whether the Node with this host's name belongs to this host. */
gboolean node_is_registered(const NodeController *controller);

/* allocatable.c */

/* Returns the Node's allocatable resources as a demand, including what placement Pods hold. */
json_t *node_allocatable(const NodeController *controller);
/* Checks whether the GPUs that the class needs are free, and not reserved for another copy. */
gboolean node_has_gpus_for(const NodeController *controller, const InstanceClassSpec *class_spec);

/* references.c */

/* Returns the cluster's object of the same kind and name, or NULL. StorageClasses of other
 * provisioners are ignored. */
const Object *node_find_source(const Informer *informer, const Object *object);
/* Creates or updates the agent's copy of a cluster object. */
gboolean node_copy(NodeController *controller, AnyObject source, GError **error);
/* Calls node_copy for everything that the instance refers to, or only for classes, which are cheap
 * to copy. Fails with ERROR_TOO_MANY until they are cached, which enqueues the instance. */
gboolean node_copy_references(NodeController *controller, const Instance *instance,
                              gboolean only_classes, GError **error);

/* admission.c. Creates the staged copy, or fails with the reason why the host refuses it. */
const Instance *node_admit(NodeController *controller, const Instance *instance, GError **error);

/* deletion.c. Checks whether the instance is being deleted only because a CRD was removed. */
gboolean node_is_uninstalled(NodeController *controller, const Instance *instance,
                             gboolean *is_uninstalled, GError **error);

/* unassigned.c */

/* Syncs a copy whose cluster instance is not placed on this host. */
gboolean node_sync_unassigned(NodeController *controller, const Instance *copy, GError **error);
/* Stops the VM of a copy that the cluster has replaced, and leaves the copy to the host. */
gboolean node_abandon_copy(NodeController *controller, const Instance *copy, GError **error);
