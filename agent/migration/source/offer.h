/* Builds the offer: the source's description of a VM, which a target checks before it accepts it.
 * offer_preflight adds the message's `domain`, `files` and `probe`. */
#pragma once

#include "agent/migration/protocol/peering.h"
#include "agent/migration/protocol/policy.h"
#include "agent/migration/source/peer_client.h"
#include "agent/runtime/runtime.h"

typedef struct {
    const Config *config;
    Identity *identity; /* NULL if migration is off. */
    PeerOffer message;
    GPtrArray *objects; /* Those in the message's `parts`. */
    TextMap paths;      /* The paths of the files that may exist, by their name in `files`. */
    TextList shared_paths;
    GPtrArray *peers;
    MigrationBlockerList blockers;
    char *uuid;
    MigrationMode mode;
    gboolean awaits_job; /* An object has a job, whose end does not enqueue the operation. */
} Offer;

#define DISK_FILE_PREFIX "disk-"
#define CACHE_FILE_PREFIX "cache-"

/* offer.c, on the main thread. `operation` is a Migrate or an Evict of the stored `vm`. */
Offer *offer_new(const Peering *peering, const Operation *operation, const Vm *vm);
void offer_free(Offer *offer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Offer, offer_free)

/* Returns the id that the volume's cached file got on the host that imported it, or NULL. */
const char *offer_cache_origin(const Volume *volume);

/* Adds the paths of the files in the VM's directory that move with the VM, by file name. */
void offer_add_machine_files(const Config *config, const char *uid, TextMap *paths);

char *offer_probe_path(const char *disk_path, const char *probe);

/* preflight.c, on a worker. offer_preflight completes the message and writes the probe files. */
gboolean offer_preflight(Offer *offer, const char *probe, GError **error);
void offer_remove_probes(const TextList *shared_paths, const char *probe);

/* Runs the preflight and has each peer check the offer. Returns the best peer with no permanent
 * blocker, borrowed, or NULL. Adds that peer's blockers to the offer, or those of every peer if
 * `lists_all` is set or no peer qualifies. */
const Peer *offer_choose_peer(Offer *offer, gboolean lists_all, GCancellable *cancellable);
