/* Completes an offer from libvirt and the file system, and has the peers check it. */
#include <sys/stat.h>

#include "agent/migration/protocol/blockers.h"
#include "agent/migration/source/offer.h"
#include "base/error.h"
#include "base/file.h"
#include "vm/migration/compat.h"

enum {
    MAX_CONCURRENT_CHECKS = 16,
};

typedef struct {
    json_t *peer;
    json_t *blockers;
    gint64 free_bytes;
    GCancellable *cancellable;
} PeerCheck;

static gboolean scan_domain(Offer *offer, GError **error)
{
    g_autoptr(virConnect) connection = connection_open(offer->config->libvirt_uri, error);
    json_t *domain = connection ? compat_describe(connection, offer->uuid, error) : NULL;
    json_put(offer->message, "domain", domain);
    return domain && ((json_at(domain, "xml") != NULL) == offer_is_live(offer) ||
                      fail(error, ERROR_FAILED, "the VM has just started or stopped; try again"));
}

static gboolean scan_files(Offer *offer, GError **error)
{
    json_t *files = json_object(), *path;
    const char *name;
    json_put(offer->message, "files", files);
    json_object_foreach (offer->paths, name, path) {
        struct stat file;
        if (stat(json_string_value(path), &file) == 0)
            json_object_set_new(files, name,
                                json_pack("{s:I, s:I}", "bytes", (json_int_t)file.st_size,
                                          "usedBytes", (json_int_t)file.st_blocks * 512));
        else if (errno != ENOENT || g_str_has_prefix(name, DISK_FILE_PREFIX) ||
                 g_str_has_prefix(name, CACHE_FILE_PREFIX))
            return fail_errno(error, "cannot read %s", json_string_value(path));
    }
    return TRUE;
}

gboolean offer_preflight(Offer *offer, const char *probe, GError **error)
{
    json_put_text(offer->message, "probe", probe);
    gboolean done = identity_check_qemu_dir(offer->identity, error) && scan_domain(offer, error) &&
                    scan_files(offer, error);
    for (size_t i = 0; done && i < json_array_size(offer->shared_paths); i++) {
        g_autofree char *path =
            offer_probe_path(json_string_value(json_array_get(offer->shared_paths, i)), probe);
        done = g_file_set_contents_full(path, "", 0, G_FILE_SET_CONTENTS_NONE, 0644, error);
    }
    return done;
}

void offer_remove_probes(const json_t *shared_paths, const char *probe)
{
    size_t i;
    json_t *disk_path;
    json_array_foreach (shared_paths, i, disk_path) {
        g_autofree char *path = offer_probe_path(json_string_value(disk_path), probe);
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
    g_autoptr(json_t) response =
        peer_client_post(client, "/check", offer->message, check->cancellable, &error);
    if (error)
        blockers_add_unreachable(check->blockers, error, object_name(check->peer));
    blockers_add_from_peer(check->blockers, json_at(response, "obstacles"),
                           object_name(check->peer));
    check->free_bytes = json_integer_at(response, "freeMemoryBytes");
}

static gboolean is_better(const PeerCheck *check, const PeerCheck *best)
{
    if (!blockers_are_transient(check->blockers) || !best)
        return blockers_are_transient(check->blockers);
    gboolean is_busy = json_array_size(check->blockers) > 0;
    if (is_busy != (json_array_size(best->blockers) > 0))
        return !is_busy;
    return check->free_bytes > best->free_bytes;
}

static json_t *check_all_peers(Offer *offer, gboolean lists_all, GCancellable *cancellable)
{
    size_t count = json_array_size(offer->peers);
    g_autofree PeerCheck *checks = g_new(PeerCheck, count);
    GThreadPool *pool = g_thread_pool_new(check_peer, offer, MAX_CONCURRENT_CHECKS, FALSE, NULL);
    for (size_t i = 0; i < count; i++) {
        checks[i] = (PeerCheck){ json_array_get(offer->peers, i), json_array(), 0, cancellable };
        g_thread_pool_push(pool, &checks[i], NULL);
    }
    g_thread_pool_free(pool, FALSE, TRUE);

    const PeerCheck *best = NULL;
    for (size_t i = 0; i < count; i++)
        if (is_better(&checks[i], best))
            best = &checks[i];
    for (size_t i = 0; i < count; i++) {
        if (lists_all || !best || best == &checks[i])
            json_array_extend(offer->blockers, checks[i].blockers);
        json_decref(checks[i].blockers);
    }
    return best ? best->peer : NULL;
}

json_t *offer_choose_peer(Offer *offer, gboolean lists_all, GCancellable *cancellable)
{
    if (!offer->identity || !json_array_size(offer->peers))
        return NULL;
    g_autofree char *probe = g_uuid_string_random();
    g_autoptr(GError) error = NULL;
    json_t *peer = offer_preflight(offer, probe, &error)
                       ? check_all_peers(offer, lists_all, cancellable)
                       : NULL;
    offer_remove_probes(offer->shared_paths, probe);
    blockers_add_error(offer->blockers, "NotReady", &error);
    return peer;
}
