#include "agent/migration/target/incoming.h"

#include <sys/stat.h>

#include "agent/migration/source/offer.h"
#include "base/error.h"
#include "base/file.h"
#include "base/lock.h"
#include "disks/received.h"

IncomingMigration *incoming_new(IncomingCheck *check, Identity *identity)
{
    IncomingMigration *incoming = g_atomic_rc_box_new0(IncomingMigration);
    incoming->check = check;
    incoming->identity = identity;
    incoming->last_request_us = g_get_monotonic_time();
    g_mutex_init(&incoming->mutex);
    return incoming;
}

static void incoming_clear(gpointer data)
{
    IncomingMigration *incoming = data;
    g_clear_pointer(&incoming->dst, migration_dst_free);
    incoming_check_free(incoming->check);
    g_mutex_clear(&incoming->mutex);
}

void incoming_unref(gpointer incoming)
{
    g_atomic_rc_box_release_full(incoming, incoming_clear);
}

void incoming_list_wanted(const IncomingMigration *incoming, TextList *names)
{
    for (guint i = 0; i < incoming->check->files->len; i++) {
        const IncomingFile *file = incoming->check->files->pdata[i];
        if (file->method == TRANSFER_BY_AGENT)
            texts_add(names, file->name);
    }
}

static gboolean check_open(const IncomingMigration *incoming, GError **error)
{
    return !incoming->is_closed || fail(error, ERROR_CONFLICT, "the migration is over");
}

static IncomingFile *find_expected_file(const IncomingMigration *incoming, const char *name,
                                        GError **error)
{
    const IncomingCheck *check = incoming->check;
    if (!check_open(incoming, error))
        return NULL;
    for (guint i = 0; i < check->files->len; i++) {
        IncomingFile *file = check->files->pdata[i];
        if (file->method == TRANSFER_BY_AGENT && !file->is_complete &&
            g_str_equal(file->name, name))
            return file->disk.format || dir_create(check->plan->host.dir, error) ? file : NULL;
    }
    fail(error, ERROR_NOT_FOUND, "no such file is expected");
    return NULL;
}

gboolean incoming_write(IncomingMigration *incoming, const char *name, gint64 offset,
                        const GString *bytes, GError **error)
{
    LOCK_TO_END_OF_BLOCK(&incoming->mutex);
    const IncomingFile *file = find_expected_file(incoming, name, error);
    return file &&
           (offset <= file->bytes - (gint64)bytes->len ||
            fail(error, ERROR_BAD_REQUEST, "the chunk lies beyond the file's end")) &&
           received_write(file->disk.path, offset, bytes->str, bytes->len, error);
}

gboolean incoming_end_file(IncomingMigration *incoming, const char *name, GError **error)
{
    LOCK_TO_END_OF_BLOCK(&incoming->mutex);
    IncomingFile *file = find_expected_file(incoming, name, error);
    if (!file || !received_publish(&file->disk, file->bytes, error))
        return FALSE;
    if (file->is_cached)
        chmod(file->disk.path, 0400);
    return file->is_complete = TRUE;
}

static gboolean check_files(const IncomingMigration *incoming, GError **error)
{
    for (guint i = 0; i < incoming->check->files->len; i++) {
        const IncomingFile *file = incoming->check->files->pdata[i];
        if (file->method == TRANSFER_BY_AGENT && !file->is_complete)
            return fail(error, ERROR_CONFLICT, "the file of %s has not arrived", file->label);
    }
    return check_open(incoming, error);
}

/* Creates the disks that QEMU copies, as libvirt would preallocate them. Returns their serials. */
static GStrv create_mirror_targets(const IncomingCheck *check, GError **error)
{
    g_autoptr(GStrvBuilder) serials = g_strv_builder_new();
    for (guint i = 0; i < check->files->len; i++) {
        const IncomingFile *file = check->files->pdata[i];
        if (file->method != TRANSFER_BY_QEMU)
            continue;
        if (!disk_create(&file->disk, &(Disk){ 0 }, NULL, NULL, error))
            return NULL;
        g_autofree char *serial = plan_disk_serial(file->name + strlen(DISK_FILE_PREFIX));
        g_strv_builder_add(serials, serial);
    }
    return g_strv_builder_end(serials);
}

static gboolean start_qemu(IncomingMigration *incoming, const PeerMessage *request, GStrv serials,
                           PeerReply *reply, GError **error)
{
    const IncomingCheck *check = incoming->check;
    const char *pem = check->peer->spec.certificate;
    g_autoptr(GSocketConnectable) listen_address =
        g_network_address_parse(check->config->migration.listen, 0, NULL);
    MigrationDstParams params = {
        serials, request->forced, g_network_address_get_hostname(G_NETWORK_ADDRESS(listen_address))
    };
    g_autoptr(virConnect) connection = connection_open(check->config->libvirt_uri, error);
    if (!connection)
        return FALSE;

    g_autofree char *cookie = g_strdup(request->cookie);
    int port = 0;
    if (identity_trust(incoming->identity, pem, connection_qemu_user(connection).gid, error))
        incoming->dst = migration_dst_prepare(g_steal_pointer(&connection), check->plan,
                                              request->xml, &params, &cookie, &port, error);
    identity_drop_trust(incoming->identity, pem);
    text_set(&reply->cookie, cookie);
    optional_set(reply, port, port);
    return incoming->dst != NULL;
}

gboolean incoming_prepare(IncomingMigration *incoming, const PeerMessage *request, PeerReply *reply,
                          GError **error)
{
    LOCK_TO_END_OF_BLOCK(&incoming->mutex);
    if (!incoming->check->offer.live || incoming->dst)
        return fail(error, ERROR_CONFLICT, "no guest is expected");
    g_auto(GStrv) serials =
        check_files(incoming, error) ? create_mirror_targets(incoming->check, error) : NULL;
    return serials && start_qemu(incoming, request, serials, reply, error);
}

gboolean incoming_finish(IncomingMigration *incoming, const char *cookie, GError **error)
{
    LOCK_TO_END_OF_BLOCK(&incoming->mutex);
    if (!check_files(incoming, error))
        return FALSE;
    if (!incoming->check->offer.live)
        return TRUE;
    return incoming->dst ? migration_dst_finish(incoming->dst, cookie, error)
                         : fail(error, ERROR_CONFLICT, "the guest has not arrived");
}

void incoming_resume(IncomingMigration *incoming)
{
    LOCK_TO_END_OF_BLOCK(&incoming->mutex);
    if (incoming->dst)
        migration_dst_resume(incoming->dst);
}

void incoming_close(IncomingMigration *incoming)
{
    LOCK_TO_END_OF_BLOCK(&incoming->mutex);
    incoming->is_closed = TRUE;
    g_clear_pointer(&incoming->dst, migration_dst_free);
}
