#pragma once

#include "agent/migration/protocol/policy.h"
#include "agent/migration/source/peer_client.h"
#include "agent/runtime/agent_state.h"

/* What a source tells a target of a machine:
 *   parts        the objects that move, disks first
 *   companions   those that they need and others may share, which are copied
 *   live, bridge, selector
 *   shared       the UIDs of the disks in a shared class
 * and once offer_preflight has looked:
 *   domain       see vm/migration/compat.h
 *   files        {bytes, usedBytes} by name: a file of the machine's folder, disk-UID or cache-ID
 *   probe        a word in the name of a file that lies beside each shared disk */
typedef struct {
    const Config *config;
    Identity *identity; /* NULL if migration is off. */
    json_t *message;
    json_t *paths; /* Of the files that there may be, by name. */
    json_t *shared_paths;
    json_t *peers;
    json_t *blockers;
    char *uuid;
    MigrationMode mode;
    gboolean awaits_job; /* For a job, whose end wakes no operation. */
} Offer;

#define DISK_FILE_PREFIX "disk-"
#define CACHE_FILE_PREFIX "cache-"

/* offer.c, on the main thread. `operation` is a Migrate or an Evict of `vm`. */
Offer *offer_new(const Agent *agent, const json_t *operation, json_t *vm);
void offer_free(Offer *offer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Offer, offer_free)

gboolean offer_is_live(const Offer *offer);

/* Those that the machine's own object shows. */
void offer_list_permanent_blockers(const json_t *vm, const json_t *status, json_t *blockers);

/* The id that a volume's cached file was imported under, on whichever host. NULL if it has none. */
const char *offer_cache_origin(const json_t *volume);

/* The paths of the files in a machine's folder that go along, by name. */
json_t *offer_machine_files(const Config *config, const char *uid);

char *offer_probe_path(const char *disk_path, const char *probe);

/* preflight.c, on a worker. */
gboolean offer_preflight(Offer *offer, const char *probe, GError **error);
void offer_remove_probes(const json_t *shared_paths, const char *probe);

/* Surveys, asks each peer, and adds their obstacles. Returns the best of those that have none that
 * lasts, borrowed, or NULL. The others' obstacles are left out unless `lists_all` or there is none.
 */
json_t *offer_choose_peer(Offer *offer, gboolean lists_all, GCancellable *cancellable);
