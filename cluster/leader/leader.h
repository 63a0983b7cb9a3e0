/* The cluster-wide controller, which places instances and runs groups. It runs on one host at a
 * time, and only that host watches the whole cluster. It stores state only in API objects. */
#pragma once

#include "base/queue.h"
#include "cluster/runtime/informer.h"

typedef struct {
    Remote *cluster; /* Rejects any write that the Lease does not cover. */
    Queue *queue;
    gint64 heartbeat_ms;
    gboolean has_started; /* Every informer has been live; the first lists enqueue all objects. */
    Informer *instances, *groups, *classes, *vm_classes, *nodes, *pods;
    GHashTable *orphans; /* Maps an orphan's key to the name of the Node that lists it. */
} Leader;

Leader *leader_new(Streams *streams, Remote *cluster, gint64 heartbeat_ms);
void leader_free(Leader *leader);

/* Gets the DVPInstanceClass and its VirtualMachineClass, both normalized. `vm_class` is NULL if the
 * cluster has no such class, since each host may have its own. */
gboolean leader_find_classes(const Leader *leader, const char *name, InstanceClass **class,
                             VmClass **vm_class, GError **error);

/* Sync functions, in instance.c and group.c. */
gboolean leader_sync_instance(gpointer owner, const char *key, GError **error);
gboolean leader_sync_group(gpointer owner, const char *key, GError **error);

/* storage.c. Fails unless some host has enough storage for the disks of `class_spec` once the
 * instance `replaced` is deleted. */
gboolean leader_check_storage(const Leader *leader, const Instance *replaced,
                              const InstanceClassSpec *class_spec, GError **error);

/* pods.c */

/* Creates `wanted` unless it exists, and returns the Pod. */
const Pod *leader_ensure_pod(Leader *leader, const Pod *wanted, GError **error);

/* Deletes the instance's Pods except `kept` and `also_kept`, which may be NULL. */
gboolean leader_prune_pods(Leader *leader, const char *key, const Pod *kept, const Pod *also_kept,
                           GError **error);

/* Ensures that a placed instance has a Pod on its host, and another for a pending move. Writes the
 * outcome of the move's scheduling to `edited`. */
gboolean leader_reserve_resources(Leader *leader, const char *key, Instance *edited,
                                  GError **error);
