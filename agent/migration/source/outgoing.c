#include "agent/migration/source/outgoing.h"

#include <fcntl.h>

#include "agent/migration/protocol/blockers.h"
#include "api/quantity.h"
#include "base/error.h"
#include "base/file.h"
#include "vm/migration/compat.h"

enum {
    MOST_PIECE_BYTES = 4 * 1024 * 1024,
    LEAST_PIECES_PER_S = 4,
    /* QEMU sends this much of a disk at once, and then rests to keep to the bandwidth. */
    MIRROR_BURST_BYTES = 16 * 1024 * 1024,
};

typedef struct {
    Transfer *transfer;
    GCancellable *cancellable;
    char *piece;
    gint64 started_us, sent_bytes;
} Upload;

static json_t *peer_of(const Transfer *transfer)
{
    return json_array_get(transfer->offer->peers, 0);
}

Transfer *transfer_new(Offer *offer, const char *id, gboolean forced)
{
    Transfer *transfer = g_atomic_rc_box_new0(Transfer);
    transfer->offer = offer;
    transfer->id = g_strdup(id);
    transfer->forced = forced;
    transfer->kept_us = g_get_monotonic_time();
    transfer->caller =
        caller_new(offer->identity, peer_of(transfer), offer->config->migration.peer_timeout_s);
    return transfer;
}

static void transfer_clear(gpointer data)
{
    Transfer *transfer = data;
    transfer_end(transfer, FALSE);
    caller_free(transfer->caller);
    offer_free(transfer->offer);
    g_free(transfer->id);
}

void transfer_unref(gpointer transfer)
{
    g_atomic_rc_box_release_full(transfer, transfer_clear);
}

static json_t *post(Caller *caller, const char *id, const char *verb, const json_t *body,
                    GCancellable *cancellable, GError **error)
{
    g_autofree char *path = g_strdup_printf("/migrations/%s/%s", id, verb);
    return caller_post(caller, path, body, cancellable, error);
}

static json_t *make_offer(Transfer *transfer, GCancellable *cancellable, GError **error)
{
    Offer *offer = transfer->offer;
    g_autoptr(json_t) answer =
        offer_survey(offer, transfer->id, error)
            ? post(transfer->caller, transfer->id, "offer", offer->message, cancellable, error)
            : NULL;
    offer_remove_probes(offer->shared_paths, transfer->id);
    obstacles_add_peers(offer->obstacles, json_at(answer, "obstacles"),
                        object_name(peer_of(transfer)));
    transfer->may_be_reserved =
        caller_has_connected(transfer->caller) && !json_array_size(offer->obstacles);
    if (!caller_has_connected(transfer->caller) && error_is(*error, ERROR_UNREACHABLE))
        obstacles_add_silence(offer->obstacles, *error, object_name(peer_of(transfer)));
    else if (json_array_size(offer->obstacles))
        fail(error, ERROR_CONFLICT, "the target has refused it");
    return json_array_size(offer->obstacles) ? NULL : g_steal_pointer(&answer);
}

static gint64 file_number(const Transfer *transfer, const char *name, const char *field)
{
    return json_integer_at(json_object_get(json_at(transfer->offer->message, "files"), name),
                           field);
}

static gboolean send_piece(Upload *upload, const char *name, gint64 offset, gsize length,
                           GError **error)
{
    Transfer *transfer = upload->transfer;
    Figures *figures = &transfer->figures;
    figures->remaining_bytes = MAX(figures->remaining_bytes - (gint64)length, 0);
    if (!*upload->piece && memcmp(upload->piece, upload->piece + 1, length - 1) == 0)
        return !g_cancellable_set_error_if_cancelled(upload->cancellable, error);

    double due_s =
        (double)upload->sent_bytes / (double)transfer->offer->config->migration.bytes_per_s;
    g_usleep(
        MAX(upload->started_us + (gint64)(due_s * G_USEC_PER_SEC) - g_get_monotonic_time(), 0));
    g_autofree char *path = g_strdup_printf("/migrations/%s/files/%s?offset=%" G_GINT64_FORMAT,
                                            transfer->id, name, offset);
    if (!caller_put(transfer->caller, path, upload->piece, length, upload->cancellable, error))
        return FALSE;
    upload->sent_bytes += (gint64)length;
    figures->bytes_per_s =
        upload->sent_bytes / MAX((g_get_monotonic_time() - upload->started_us) / 1000, 1) * 1000;
    return TRUE;
}

static gboolean send_file(Upload *upload, const char *name, GError **error)
{
    Transfer *transfer = upload->transfer;
    const char *path = json_string_value(json_object_get(transfer->offer->paths, name));
    if (!path)
        return fail(error, ERROR_FAILED, "the target asks for a file that it was not offered");
    g_auto(Descriptor) fd = open(path, O_RDONLY | O_CLOEXEC);
    gint64 bytes = file_number(transfer, name, "bytes");
    gint64 most =
        MIN(transfer->offer->config->migration.bytes_per_s / LEAST_PIECES_PER_S, MOST_PIECE_BYTES);
    for (gint64 at = 0; at < bytes;) {
        at = lseek(fd, at, SEEK_DATA);
        if (at >= bytes || (at < 0 && errno == ENXIO))
            break;
        gint64 end = at < 0 ? -1 : lseek(fd, at, SEEK_HOLE);
        ssize_t length =
            end < 0 ? -1 : pread(fd, upload->piece, (size_t)MIN(MIN(end, bytes) - at, most), at);
        if (length <= 0)
            return fail_errno(error, "cannot read %s", path);
        if (!send_piece(upload, name, at, (gsize)length, error))
            return FALSE;
        at += length;
    }
    g_autofree char *verb = g_strconcat("files/", name, NULL);
    g_autoptr(json_t) answer =
        post(transfer->caller, transfer->id, verb, NULL, upload->cancellable, error);
    return answer != NULL;
}

static gboolean send_files(Transfer *transfer, const json_t *wanted, GCancellable *cancellable,
                           GError **error)
{
    g_autofree char *piece = g_malloc(MOST_PIECE_BYTES);
    Upload upload = { transfer, cancellable, piece, g_get_monotonic_time() };
    size_t i;
    json_t *name;
    json_array_foreach (wanted, i, name)
        transfer->figures.total_bytes +=
            file_number(transfer, json_string_value(name), "usedBytes");
    transfer->figures.remaining_bytes = transfer->figures.total_bytes;
    json_array_foreach (wanted, i, name)
        if (!send_file(&upload, json_string_value(name), error))
            return FALSE;
    return TRUE;
}

/* QEMU copies the local disks that the target has not asked for as files. */
static Departure *begin_departure(Transfer *transfer, const json_t *wanted, GError **error)
{
    const Offer *offer = transfer->offer;
    const MigrationSettings *settings = &offer->config->migration;
    DepartureTerms terms = {
        .forced = transfer->forced,
        .bytes_per_s = settings->bytes_per_s,
        .most_downtime_ms = settings->most_downtime_ms,
        .limits = { settings->completion_s_per_gib, settings->progress_timeout_s,
                    MAX(settings->peer_timeout_s, 2 * MIRROR_BURST_BYTES / settings->bytes_per_s) },
    };
    g_autoptr(GStrvBuilder) copied = g_strv_builder_new();
    const char *name;
    json_t *path;
    json_object_foreach (offer->paths, name, path) {
        if (!g_str_has_prefix(name, DISK_FILE_PREFIX) || json_array_has_text(wanted, name))
            continue;
        g_autofree char *serial = plan_disk_serial(name + strlen(DISK_FILE_PREFIX));
        g_strv_builder_add(copied, serial);
        terms.copied_bytes += file_number(transfer, name, "usedBytes");
    }
    g_auto(GStrv) serials = g_strv_builder_end(copied);
    terms.copied_serials = serials;
    return departure_begin(offer->config->libvirt_uri, offer->uuid, &terms, error);
}

static gboolean send_guest(Transfer *transfer, const json_t *wanted, GCancellable *cancellable,
                           GError **error)
{
    Departure *departure = transfer->departure = begin_departure(transfer, wanted, error);
    if (!departure)
        return FALSE;
    g_autoptr(json_t) request = json_pack("{s:s, s:s*, s:b}", "xml", departure->xml, "cookie",
                                          departure->cookie, "forced", transfer->forced);
    g_autoptr(json_t) answer =
        post(transfer->caller, transfer->id, "prepare", request, cancellable, error);
    if (!answer)
        return FALSE;

    Identity *identity = transfer->offer->identity;
    const char *address = json_text_at(peer_of(transfer), "spec.address");
    const char *pem = json_text_at(peer_of(transfer), "spec.certificate");
    g_autofree char *host = g_strndup(address, (gsize)(strrchr(address, ':') - address));
    gboolean done =
        identity_trust(identity, pem, connection_qemu_user(departure->connection).gid, error) &&
        departure_send(departure, host, (int)json_integer_at(answer, "port"),
                       json_text_at(answer, "cookie"), &transfer->figures, cancellable, error);
    transfer->sent_us = g_get_monotonic_time();
    identity_drop_trust(identity, pem);
    return done;
}

/* Someone may have used virsh. */
static gboolean check_still_off(const Offer *offer, GError **error)
{
    g_autoptr(virConnect) connection = connection_open(offer->config->libvirt_uri, error);
    g_autoptr(json_t) domain = connection ? fitness_describe(connection, offer->uuid, error) : NULL;
    return domain && (!json_object_size(domain) ||
                      fail(error, ERROR_FAILED, "someone has started the domain meanwhile"));
}

gboolean transfer_send(Transfer *transfer, GCancellable *cancellable, GError **error)
{
    const MigrationSettings *settings = &transfer->offer->config->migration;
    g_autoptr(json_t) answer = make_offer(transfer, cancellable, error);
    json_t *wanted = json_at(answer, "wanted");
    /* The target may have to allocate a large disk, or the guest's memory. */
    caller_set_timeout(transfer->caller,
                       MAX(settings->progress_timeout_s, settings->peer_timeout_s));
    gboolean done =
        answer && send_files(transfer, wanted, cancellable, error) &&
        (offer_is_live(transfer->offer) ? send_guest(transfer, wanted, cancellable, error)
                                        : check_still_off(transfer->offer, error));
    caller_set_timeout(transfer->caller, settings->peer_timeout_s);
    return done;
}

CustodyEvent transfer_tell(Caller *caller, const char *id, const char *verb, const json_t *body,
                           GCancellable *cancellable, GError **error)
{
    g_autoptr(json_t) answer = post(caller, id, verb, body, cancellable, error);
    const char *cause = json_text_at(answer, "cause");
    if (cause)
        fail(error, ERROR_FAILED, "the target has given it up: %s", cause);
    return custody_answer_named(json_text_at(answer, "answer"));
}

CustodyEvent transfer_commit(Transfer *transfer, GCancellable *cancellable, GError **error)
{
    g_autoptr(json_t) request =
        json_pack("{s:s*}", "cookie", transfer->departure ? transfer->departure->cookie : NULL);
    CustodyEvent answer =
        transfer_tell(transfer->caller, transfer->id, "commit", request, cancellable, error);
    transfer->answered_us = answer == ON_TAKEN ? g_get_monotonic_time() : 0;
    return answer;
}

gint64 transfer_end(Transfer *transfer, gboolean is_taken)
{
    gint64 sending_ms = transfer->departure && is_taken
                            ? departure_confirm(transfer->departure, &transfer->figures)
                            : -1;
    g_clear_pointer(&transfer->departure, departure_free);
    return sending_ms < 0 || !transfer->answered_us
               ? -1
               : sending_ms + (transfer->answered_us - transfer->sent_us) / G_TIME_SPAN_MILLISECOND;
}
