/* Completes an offer from libvirt and the file system, and has the peers check it. */
#include <sys/stat.h>

#include "agent/migration/source/offer.h"
#include "base/error.h"
#include "base/file.h"
#include "model/migration_blockers.h"
#include "vm/migration/compat.h"

enum {
    MAX_CONCURRENT_CHECKS = 16,
};

typedef struct {
    const Peer *peer;
    MigrationBlockerList blockers;
    gint64 free_bytes;
    GCancellable *cancellable;
} PeerCheck;

static gboolean scan_domain(Offer *offer, GError **error)
{
    g_autoptr(virConnect) connection = connection_open(offer->config->libvirt_uri, error);
    g_autoptr(RunningDomain) domain =
        connection ? compat_describe(connection, offer->uuid, error) : NULL;
    typed_set(&offer->message.domain, domain);
    return domain && ((domain->xml != NULL) == offer->message.live ||
                      fail(error, ERROR_FAILED, "the VM has just started or stopped; try again"));
}

static gboolean scan_files(Offer *offer, GError **error)
{
    g_autoptr(json_t) files = json_object();
    list_foreach (entry, &offer->paths) {
        const char *name = entry->key, *path = entry->value;
        struct stat file;
        if (stat(path, &file) == 0)
            json_object_set_new(files, name,
                                json_pack("{s:I, s:I}", "bytes", (json_int_t)file.st_size,
                                          "usedBytes", (json_int_t)file.st_blocks * 512));
        else if (errno != ENOENT || g_str_has_prefix(name, DISK_FILE_PREFIX) ||
                 g_str_has_prefix(name, CACHE_FILE_PREFIX))
            return fail_errno(error, "cannot read %s", path);
    }
    json_field_set(&offer->message.files, files);
    return TRUE;
}

gboolean offer_preflight(Offer *offer, const char *probe, GError **error)
{
    text_set(&offer->message.probe, probe);
    gboolean done = identity_check_qemu_dir(offer->identity, error) && scan_domain(offer, error) &&
                    scan_files(offer, error);
    for (size_t i = 0; done && i < offer->shared_paths.len; i++) {
        g_autofree char *path = offer_probe_path(offer->shared_paths.items[i], probe);
        done = g_file_set_contents_full(path, "", 0, G_FILE_SET_CONTENTS_NONE, 0644, error);
    }
    return done;
}

void offer_remove_probes(const TextList *shared_paths, const char *probe)
{
    list_foreach (disk_path, shared_paths) {
        g_autofree char *path = offer_probe_path(*disk_path, probe);
        unlink(path);
    }
}

static void check_peer(gpointer item, gpointer data)
{
    PeerCheck *check = item;
    const Offer *offer = data;
    g_autoptr(PeerClient) client =
        peer_client_new(offer->identity, check->peer, offer->config->migration.peer_timeout_s);
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) body = typed_to_json(&offer->message);
    g_autoptr(PeerReply) response =
        peer_client_post(client, "/check", body, check->cancellable, &error);
    if (error)
        blockers_add_unreachable(&check->blockers, error, object_name(check->peer));
    blockers_add_from_peer(&check->blockers, &OR_EMPTY(response)->obstacles,
                           object_name(check->peer));
    check->free_bytes = OR_EMPTY(response)->free_memory_bytes;
}

static gboolean is_better(const PeerCheck *check, const PeerCheck *best)
{
    if (!blockers_are_transient(&check->blockers) || !best)
        return blockers_are_transient(&check->blockers);
    gboolean is_busy = check->blockers.len > 0;
    if (is_busy != (best->blockers.len > 0))
        return !is_busy;
    return check->free_bytes > best->free_bytes;
}

static const Peer *check_all_peers(Offer *offer, gboolean lists_all, GCancellable *cancellable)
{
    size_t count = offer->peers->len;
    g_autofree PeerCheck *checks = g_new0(PeerCheck, count);
    GThreadPool *pool = g_thread_pool_new(check_peer, offer, MAX_CONCURRENT_CHECKS, FALSE, NULL);
    for (size_t i = 0; i < count; i++) {
        checks[i].peer = offer->peers->pdata[i];
        checks[i].cancellable = cancellable;
        g_thread_pool_push(pool, &checks[i], NULL);
    }
    g_thread_pool_free(pool, FALSE, TRUE);

    const PeerCheck *best = NULL;
    for (size_t i = 0; i < count; i++)
        if (is_better(&checks[i], best))
            best = &checks[i];
    for (size_t i = 0; i < count; i++) {
        if (lists_all || !best || best == &checks[i])
            list_foreach (blocker, &checks[i].blockers)
                list_append(&offer->blockers, blocker);
        typed_clear(&checks[i].blockers);
    }
    return best ? best->peer : NULL;
}

const Peer *offer_choose_peer(Offer *offer, gboolean lists_all, GCancellable *cancellable)
{
    if (!offer->identity || !offer->peers->len)
        return NULL;
    g_autofree char *probe = g_uuid_string_random();
    g_autoptr(GError) error = NULL;
    const Peer *peer = offer_preflight(offer, probe, &error)
                           ? check_all_peers(offer, lists_all, cancellable)
                           : NULL;
    offer_remove_probes(&offer->shared_paths, probe);
    blockers_add_error(&offer->blockers, BLOCKER_NOT_READY, &error);
    return peer;
}
