/* The offer: the source's description of a VM, which a target checks before it accepts it. Keys:
 *   parts, companions   the objects that move, disks first; their dependencies, which are copied
 *   live, forced        the VM is running; the migration is forced (set when it begins)
 *   bridge, selector    the source's Linux bridge, if any; the operation's node selector
 *   shared              the UIDs of the disks in a shared class
 * offer_preflight adds:
 *   domain   see vm/migration/compat.h
 *   files    {bytes, usedBytes} by name: a file of the VM's directory, disk-UID or cache-ID
 *   probe    a token in the name of the probe file that lies beside each shared disk */
#pragma once

#include "agent/migration/protocol/policy.h"
#include "agent/migration/source/peer_client.h"
#include "agent/runtime/agent_state.h"

typedef struct {
    const Config *config;
    Identity *identity; /* NULL if migration is off. */
    json_t *message;
    json_t *paths; /* The paths of the files that may exist, by their name in `files`. */
    json_t *shared_paths;
    json_t *peers;
    json_t *blockers;
    char *uuid;
    MigrationMode mode;
    gboolean awaits_job; /* An object has a job, whose end does not enqueue the operation. */
} Offer;

#define DISK_FILE_PREFIX "disk-"
#define CACHE_FILE_PREFIX "cache-"

/* offer.c, on the main thread. `operation` is a Migrate or an Evict of `vm`. */
Offer *offer_new(const Agent *agent, const json_t *operation, json_t *vm);
void offer_free(Offer *offer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Offer, offer_free)

gboolean offer_is_live(const Offer *offer);

/* Adds the blockers that follow from the VM object alone. */
void offer_list_permanent_blockers(const json_t *vm, const json_t *status, json_t *blockers);

/* Returns the id that the volume's cached file got on the host that imported it, or NULL. */
const char *offer_cache_origin(const json_t *volume);

/* Returns the paths of the files in the VM's directory that move with the VM, by file name. */
json_t *offer_machine_files(const Config *config, const char *uid);

char *offer_probe_path(const char *disk_path, const char *probe);

/* preflight.c, on a worker. offer_preflight completes the message and writes the probe files. */
gboolean offer_preflight(Offer *offer, const char *probe, GError **error);
void offer_remove_probes(const json_t *shared_paths, const char *probe);

/* Runs the preflight and has each peer check the offer. Returns the best peer with no permanent
 * blocker, borrowed, or NULL. Adds that peer's blockers to the offer, or those of every peer if
 * `lists_all` is set or no peer qualifies. */
json_t *offer_choose_peer(Offer *offer, gboolean lists_all, GCancellable *cancellable);
