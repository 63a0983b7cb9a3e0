#include "agent/migration/target/incoming.h"

#include <sys/stat.h>

#include "agent/migration/source/offer.h"
#include "base/error.h"
#include "base/file.h"
#include "base/lock.h"
#include "disks/received.h"

Reception *reception_new(Welcome *welcome, Identity *identity)
{
    Reception *reception = g_atomic_rc_box_new0(Reception);
    reception->welcome = welcome;
    reception->identity = identity;
    reception->heard_us = g_get_monotonic_time();
    g_mutex_init(&reception->mutex);
    return reception;
}

static void reception_clear(gpointer data)
{
    Reception *reception = data;
    g_clear_pointer(&reception->arrival, arrival_free);
    welcome_free(reception->welcome);
    g_mutex_clear(&reception->mutex);
}

void reception_unref(gpointer reception)
{
    g_atomic_rc_box_release_full(reception, reception_clear);
}

json_t *reception_list_wanted(const Reception *reception)
{
    json_t *names = json_array();
    for (guint i = 0; i < reception->welcome->files->len; i++) {
        const WelcomeFile *file = reception->welcome->files->pdata[i];
        if (file->way == WAY_SENT)
            json_array_append_new(names, json_string(file->name));
    }
    return names;
}

static gboolean check_open(const Reception *reception, GError **error)
{
    return !reception->is_closed || fail(error, ERROR_CONFLICT, "the migration is over");
}

static WelcomeFile *open_file(const Reception *reception, const char *name, GError **error)
{
    const Welcome *welcome = reception->welcome;
    if (!check_open(reception, error))
        return NULL;
    for (guint i = 0; i < welcome->files->len; i++) {
        WelcomeFile *file = welcome->files->pdata[i];
        if (file->way == WAY_SENT && !file->is_whole && g_str_equal(file->name, name))
            return file->disk.format || folder_create(welcome->plan->host.folder, error) ? file
                                                                                         : NULL;
    }
    fail(error, ERROR_NOT_FOUND, "no such file is awaited");
    return NULL;
}

gboolean reception_write(Reception *reception, const char *name, gint64 offset,
                         const GString *bytes, GError **error)
{
    LOCK_TO_END_OF_BLOCK(&reception->mutex);
    const WelcomeFile *file = open_file(reception, name, error);
    return file &&
           (offset <= file->bytes - (gint64)bytes->len ||
            fail(error, ERROR_BAD_REQUEST, "the piece lies beyond the file's end")) &&
           received_write(file->disk.path, offset, bytes->str, bytes->len, error);
}

gboolean reception_end_file(Reception *reception, const char *name, GError **error)
{
    LOCK_TO_END_OF_BLOCK(&reception->mutex);
    WelcomeFile *file = open_file(reception, name, error);
    if (!file || !received_publish(&file->disk, file->bytes, error))
        return FALSE;
    if (file->is_cached)
        chmod(file->disk.path, 0400);
    return file->is_whole = TRUE;
}

static gboolean check_files(const Reception *reception, GError **error)
{
    for (guint i = 0; i < reception->welcome->files->len; i++) {
        const WelcomeFile *file = reception->welcome->files->pdata[i];
        if (file->way == WAY_SENT && !file->is_whole)
            return fail(error, ERROR_CONFLICT, "the file of %s has not arrived", file->label);
    }
    return check_open(reception, error);
}

/* libvirt would allocate them in full. Returns their serials. */
static GStrv make_mirrors(const Welcome *welcome, GError **error)
{
    g_autoptr(GStrvBuilder) serials = g_strv_builder_new();
    for (guint i = 0; i < welcome->files->len; i++) {
        const WelcomeFile *file = welcome->files->pdata[i];
        if (file->way != WAY_MIRRORED)
            continue;
        if (!disk_create(&file->disk, &(Disk){ 0 }, NULL, NULL, error))
            return NULL;
        g_autofree char *serial = plan_disk_serial(file->name + strlen(DISK_FILE_PREFIX));
        g_strv_builder_add(serials, serial);
    }
    return g_strv_builder_end(serials);
}

static json_t *start_qemu(Reception *reception, const json_t *request, GStrv serials,
                          GError **error)
{
    const Welcome *welcome = reception->welcome;
    const char *pem = json_text_at(welcome->peer, "spec.certificate");
    g_autoptr(GSocketConnectable) own =
        g_network_address_parse(welcome->config->migration.listen, 0, NULL);
    ArrivalTerms terms = { serials, json_is_true(json_at(request, "forced")),
                           g_network_address_get_hostname(G_NETWORK_ADDRESS(own)) };
    g_autoptr(virConnect) connection = connection_open(welcome->config->libvirt_uri, error);
    if (!connection)
        return NULL;

    g_autofree char *cookie = g_strdup(json_text_at(request, "cookie"));
    int port = 0;
    if (identity_trust(reception->identity, pem, connection_qemu_user(connection).gid, error))
        reception->arrival =
            arrival_prepare(g_steal_pointer(&connection), welcome->plan,
                            json_text_at(request, "xml"), &terms, &cookie, &port, error);
    identity_drop_trust(reception->identity, pem);
    return reception->arrival ? json_pack("{s:s*, s:i}", "cookie", cookie, "port", port) : NULL;
}

json_t *reception_prepare(Reception *reception, const json_t *request, GError **error)
{
    LOCK_TO_END_OF_BLOCK(&reception->mutex);
    if (!reception->welcome->live || reception->arrival) {
        fail(error, ERROR_CONFLICT, "no guest is awaited");
        return NULL;
    }
    g_auto(GStrv) serials =
        check_files(reception, error) ? make_mirrors(reception->welcome, error) : NULL;
    return serials ? start_qemu(reception, request, serials, error) : NULL;
}

gboolean reception_finish(Reception *reception, const char *cookie, GError **error)
{
    LOCK_TO_END_OF_BLOCK(&reception->mutex);
    if (!check_files(reception, error))
        return FALSE;
    if (!reception->welcome->live)
        return TRUE;
    return reception->arrival ? arrival_finish(reception->arrival, cookie, error)
                              : fail(error, ERROR_CONFLICT, "the guest has not arrived");
}

void reception_resume(Reception *reception)
{
    LOCK_TO_END_OF_BLOCK(&reception->mutex);
    if (reception->arrival)
        arrival_resume(reception->arrival);
}

void reception_close(Reception *reception)
{
    LOCK_TO_END_OF_BLOCK(&reception->mutex);
    reception->is_closed = TRUE;
    g_clear_pointer(&reception->arrival, arrival_free);
}
