#pragma once

#include "cluster/runtime/informer.h"
#include "cluster/runtime/work_queue.h"

/* The work that is the whole cluster's: placing instances, and running groups. One bridge at a time
 * does it, and only that one watches the fleet. It stores nothing but in the objects. */
typedef struct {
    Remote *cluster; /* It refuses each write that the Lease does not cover. */
    SyncQueue *work;
    gint64 heartbeat_ms;
    gboolean has_begun; /* Until then, all that it has listed is queued anyway. */
    Informer *records, *groups, *classes, *vm_classes, *nodes, *pods;
    GHashTable *orphans; /* By key, the Node that lists it. */
} Leader;

Leader *leader_new(Streams *streams, Remote *cluster, gint64 heartbeat_ms);
void leader_free(Leader *leader);

/* The DVPInstanceClass and its VirtualMachineClass, normalized. The second is NULL if the cluster
 * has none, as each host may. */
gboolean leader_find_classes(const Leader *leader, const char *name, json_t **class,
                             json_t **vm_class, GError **error);

/* Chores, in instance.c and group.c. */
gboolean leader_sync_instance(gpointer owner, const char *key, GError **error);
gboolean leader_sync_group(gpointer owner, const char *key, GError **error);

/* storage.c. Fails unless some host has the storage for the disks of `class_spec`, once
 * `replaced` has gone. */
gboolean leader_check_storage(const Leader *leader, const json_t *replaced,
                              const json_t *class_spec, GError **error);

/* pods.c */

/* Makes `wanted` unless it exists. Returns the Pod. */
json_t *leader_ensure_pod(Leader *leader, const json_t *wanted, GError **error);

/* Deletes the instance's Pods, but for two that may be NULL. */
gboolean leader_prune_pods(Leader *leader, const char *key, const json_t *kept,
                           const json_t *also_kept, GError **error);

/* For a record that has a host: its Pod there, and one for its move, which is noted in `edited`. */
gboolean leader_reserve_resources(Leader *leader, const char *key, json_t *edited, GError **error);
