#include "agent/migration/source/outgoing.h"

#include <fcntl.h>

#include "api/quantity.h"
#include "base/error.h"
#include "base/file.h"
#include "model/migration_blockers.h"
#include "vm/migration/compat.h"

enum {
    MAX_CHUNK_BYTES = 4 * 1024 * 1024,
    MIN_CHUNKS_PER_S = 4,
    /* QEMU's disk mirror sends this much at once, and then pauses to respect the bandwidth. */
    MIRROR_BURST_BYTES = 16 * 1024 * 1024,
};

typedef struct {
    OutgoingMigration *outgoing;
    GCancellable *cancellable;
    char *chunk;
    gint64 started_us, sent_bytes;
} Upload;

static const Peer *peer_of(const OutgoingMigration *outgoing)
{
    return outgoing->offer->peers->pdata[0];
}

OutgoingMigration *outgoing_new(Offer *offer, const char *id, gboolean forced)
{
    OutgoingMigration *outgoing = g_atomic_rc_box_new0(OutgoingMigration);
    outgoing->offer = offer;
    outgoing->id = g_strdup(id);
    outgoing->forced = forced;
    outgoing->last_keepalive_us = g_get_monotonic_time();
    outgoing->client = peer_client_new(offer->identity, peer_of(outgoing),
                                       offer->config->migration.peer_timeout_s);
    return outgoing;
}

static void outgoing_clear(gpointer data)
{
    OutgoingMigration *outgoing = data;
    outgoing_end(outgoing, FALSE);
    peer_client_free(outgoing->client);
    offer_free(outgoing->offer);
    g_free(outgoing->id);
}

void outgoing_unref(gpointer outgoing)
{
    g_atomic_rc_box_release_full(outgoing, outgoing_clear);
}

/* Takes ownership of `body`, which may be NULL. */
static PeerReply *post(PeerClient *client, const char *id, const char *verb, json_t *body,
                       GCancellable *cancellable, GError **error)
{
    g_autofree char *path = g_strdup_printf("/migrations/%s/%s", id, verb);
    PeerReply *response = peer_client_post(client, path, body, cancellable, error);
    json_decref(body);
    return response;
}

static PeerReply *send_offer(OutgoingMigration *outgoing, GCancellable *cancellable, GError **error)
{
    Offer *offer = outgoing->offer;
    g_autoptr(PeerReply) response = offer_preflight(offer, outgoing->id, error)
                                        ? post(outgoing->client, outgoing->id, "offer",
                                               typed_to_json(&offer->message), cancellable, error)
                                        : NULL;
    offer_remove_probes(&offer->shared_paths, outgoing->id);
    blockers_add_from_peer(&offer->blockers, &OR_EMPTY(response)->obstacles,
                           object_name(peer_of(outgoing)));
    outgoing->may_be_reserved = peer_client_has_connected(outgoing->client) && !offer->blockers.len;
    if (!peer_client_has_connected(outgoing->client) && error_is(*error, ERROR_UNREACHABLE))
        blockers_add_unreachable(&offer->blockers, *error, object_name(peer_of(outgoing)));
    else if (offer->blockers.len)
        fail(error, ERROR_CONFLICT, "the target has refused it");
    return offer->blockers.len ? NULL : g_steal_pointer(&response);
}

static gint64 file_number(const OutgoingMigration *outgoing, const char *name, const char *field)
{
    return json_integer_at(json_object_get(outgoing->offer->message.files, name), field);
}

static gboolean send_chunk(Upload *upload, const char *name, gint64 offset, gsize length,
                           GError **error)
{
    OutgoingMigration *outgoing = upload->outgoing;
    MigrationStats *stats = &outgoing->stats;
    stats->remaining_bytes = MAX(stats->remaining_bytes - (gint64)length, 0);
    if (!*upload->chunk && memcmp(upload->chunk, upload->chunk + 1, length - 1) == 0)
        return !g_cancellable_set_error_if_cancelled(upload->cancellable, error);

    double due_s =
        (double)upload->sent_bytes / (double)outgoing->offer->config->migration.bytes_per_s;
    g_usleep(
        MAX(upload->started_us + (gint64)(due_s * G_USEC_PER_SEC) - g_get_monotonic_time(), 0));
    g_autofree char *path = g_strdup_printf("/migrations/%s/files/%s?offset=%" G_GINT64_FORMAT,
                                            outgoing->id, name, offset);
    if (!peer_client_put(outgoing->client, path, upload->chunk, length, upload->cancellable, error))
        return FALSE;
    upload->sent_bytes += (gint64)length;
    stats->bytes_per_s =
        upload->sent_bytes / MAX((g_get_monotonic_time() - upload->started_us) / 1000, 1) * 1000;
    return TRUE;
}

static gboolean send_file(Upload *upload, const char *name, GError **error)
{
    OutgoingMigration *outgoing = upload->outgoing;
    const char *path = map_get(&outgoing->offer->paths, name);
    if (!path)
        return fail(error, ERROR_FAILED, "the target asks for a file that it was not offered");
    g_auto(Descriptor) fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return fail_errno(error, "cannot read %s", path);
    gint64 bytes = file_number(outgoing, name, "bytes");
    gint64 max_chunk_bytes =
        MIN(outgoing->offer->config->migration.bytes_per_s / MIN_CHUNKS_PER_S, MAX_CHUNK_BYTES);
    for (gint64 offset = 0; offset < bytes;) {
        offset = lseek(fd, offset, SEEK_DATA);
        if (offset >= bytes || (offset < 0 && errno == ENXIO))
            break;
        gint64 end = offset < 0 ? -1 : lseek(fd, offset, SEEK_HOLE);
        ssize_t length =
            end < 0 ? -1
                    : pread(fd, upload->chunk,
                            (size_t)MIN(MIN(end, bytes) - offset, max_chunk_bytes), offset);
        if (length <= 0)
            return fail_errno(error, "cannot read %s", path);
        if (!send_chunk(upload, name, offset, (gsize)length, error))
            return FALSE;
        offset += length;
    }
    g_autofree char *verb = g_strconcat("files/", name, NULL);
    g_autoptr(PeerReply) response =
        post(outgoing->client, outgoing->id, verb, NULL, upload->cancellable, error);
    return response != NULL;
}

static gboolean send_files(OutgoingMigration *outgoing, const TextList *wanted,
                           GCancellable *cancellable, GError **error)
{
    g_autofree char *chunk = g_malloc(MAX_CHUNK_BYTES);
    Upload upload = { outgoing, cancellable, chunk, g_get_monotonic_time() };
    list_foreach (name, wanted)
        outgoing->stats.total_bytes += file_number(outgoing, *name, "usedBytes");
    outgoing->stats.remaining_bytes = outgoing->stats.total_bytes;
    list_foreach (name, wanted)
        if (!send_file(&upload, *name, error))
            return FALSE;
    return TRUE;
}

/* QEMU copies the local disks that the target has not asked for as files. */
static MigrationSrc *begin_live_migration(OutgoingMigration *outgoing, const TextList *wanted,
                                          GError **error)
{
    const Offer *offer = outgoing->offer;
    const MigrationSettings *settings = &offer->config->migration;
    MigrationSrcParams params = {
        .forced = outgoing->forced,
        .bytes_per_s = settings->bytes_per_s,
        .max_downtime_ms = settings->max_downtime_ms,
        .limits = { settings->completion_s_per_gib, settings->progress_timeout_s,
                    MAX(settings->peer_timeout_s, 2 * MIRROR_BURST_BYTES / settings->bytes_per_s) },
    };
    g_autoptr(GStrvBuilder) copied = g_strv_builder_new();
    list_foreach (entry, &offer->paths) {
        const char *name = entry->key;
        if (!g_str_has_prefix(name, DISK_FILE_PREFIX) || texts_contain(wanted, name))
            continue;
        g_autofree char *serial = plan_disk_serial(name + strlen(DISK_FILE_PREFIX));
        g_strv_builder_add(copied, serial);
        params.copied_bytes += file_number(outgoing, name, "usedBytes");
    }
    g_auto(GStrv) serials = g_strv_builder_end(copied);
    params.copied_serials = serials;
    return migration_src_begin(offer->config->libvirt_uri, offer->uuid, &params, error);
}

static gboolean send_guest(OutgoingMigration *outgoing, const TextList *wanted,
                           GCancellable *cancellable, GError **error)
{
    MigrationSrc *src = outgoing->src = begin_live_migration(outgoing, wanted, error);
    if (!src)
        return FALSE;
    PeerMessage request = {
        .xml = src->xml, .cookie = src->cookie, .forced = outgoing->forced, .has_forced = TRUE
    };
    g_autoptr(PeerReply) response = post(outgoing->client, outgoing->id, "prepare",
                                         typed_to_json(&request), cancellable, error);
    if (!response)
        return FALSE;

    Identity *identity = outgoing->offer->identity;
    const char *address = peer_of(outgoing)->spec.address;
    const char *pem = peer_of(outgoing)->spec.certificate;
    g_autofree char *host = g_strndup(address, (gsize)(strrchr(address, ':') - address));
    gboolean done =
        identity_trust(identity, pem, connection_qemu_user(src->connection).gid, error) &&
        migration_src_perform(src, host, (int)response->port, response->cookie, &outgoing->stats,
                              cancellable, error);
    outgoing->sent_us = g_get_monotonic_time();
    identity_drop_trust(identity, pem);
    return done;
}

/* Someone may have started the domain with virsh during the copy. */
static gboolean check_still_off(const Offer *offer, GError **error)
{
    g_autoptr(virConnect) connection = connection_open(offer->config->libvirt_uri, error);
    g_autoptr(RunningDomain) domain =
        connection ? compat_describe(connection, offer->uuid, error) : NULL;
    return domain && (!typed_is_set(domain) ||
                      fail(error, ERROR_FAILED, "someone has started the domain meanwhile"));
}

gboolean outgoing_send(OutgoingMigration *outgoing, GCancellable *cancellable, GError **error)
{
    const MigrationSettings *settings = &outgoing->offer->config->migration;
    g_autoptr(PeerReply) response = send_offer(outgoing, cancellable, error);
    const TextList *wanted = &OR_EMPTY(response)->wanted;
    /* The target may have to allocate a large disk, or the guest's memory. */
    peer_client_set_timeout(outgoing->client,
                            MAX(settings->progress_timeout_s, settings->peer_timeout_s));
    gboolean done =
        response && send_files(outgoing, wanted, cancellable, error) &&
        (outgoing->offer->message.live ? send_guest(outgoing, wanted, cancellable, error)
                                       : check_still_off(outgoing->offer, error));
    peer_client_set_timeout(outgoing->client, settings->peer_timeout_s);
    return done;
}

MigrationEvent outgoing_send_verb(PeerClient *client, const char *id, const char *verb,
                                  const PeerMessage *body, GCancellable *cancellable,
                                  GError **error)
{
    g_autoptr(PeerReply) response = post(client, id, verb, typed_to_json(body), cancellable, error);
    const char *cause = OR_EMPTY(response)->cause;
    if (cause)
        fail(error, ERROR_FAILED, "the target has given the migration up: %s", cause);
    return migration_response_parse(OR_EMPTY(response)->answer);
}

MigrationEvent outgoing_commit(OutgoingMigration *outgoing, GCancellable *cancellable,
                               GError **error)
{
    PeerMessage request = { .cookie = outgoing->src ? outgoing->src->cookie : NULL };
    MigrationEvent response =
        outgoing_send_verb(outgoing->client, outgoing->id, "commit", &request, cancellable, error);
    outgoing->taken_us = response == ON_TAKEN ? g_get_monotonic_time() : 0;
    return response;
}

gint64 outgoing_end(OutgoingMigration *outgoing, gboolean is_taken)
{
    gint64 qemu_downtime_ms =
        outgoing->src && is_taken ? migration_src_confirm(outgoing->src, &outgoing->stats) : -1;
    g_clear_pointer(&outgoing->src, migration_src_free);
    return qemu_downtime_ms < 0 || !outgoing->taken_us
               ? -1
               : qemu_downtime_ms +
                     (outgoing->taken_us - outgoing->sent_us) / G_TIME_SPAN_MILLISECOND;
}
