#include "cli/inspect/snapshot.h"

#include "agent/host/shutdown.h"
#include "agent/recovery/backup.h"
#include "base/error.h"
#include "base/text.h"
#include "vm/libvirt/connection.h"
#include "vm/plan.h"

enum {
    /* Short, since users run this command to diagnose a daemon that hangs. */
    TIMEOUT_S = 5,
    TIMEOUT_PER_OBJECT_MS = 5,
};

static void add_object(Snapshot *snapshot, const json_t *json)
{
    g_autoptr(Object) object = object_from_json(json);
    if (!object_uid(object) || !object_name(object))
        return;
    g_ptr_array_add(snapshot->objects, object_ref(object));
    g_hash_table_insert(snapshot->by_key, object_key(object), object);
}

static gboolean query_agent(Snapshot *snapshot, GError **error)
{
    g_autoptr(Client) client = client_new(snapshot->socket);
    client_set_timeout(client, TIMEOUT_S * 1000);
    for (const Kind *kind = kinds; kind < kinds + KIND_COUNT; kind++) {
        g_autofree char *path = kind_path(kind, NULL, NULL, NULL);
        g_autoptr(GError) cause = NULL;
        g_autoptr(json_t) list = client_get(client, path, &cause);
        if (kind->id == KIND_SECRET && error_is(cause, ERROR_FORBIDDEN)) {
            snapshot->knows_secrets = FALSE;
        } else if (cause) {
            g_propagate_error(error, g_steal_pointer(&cause));
            return FALSE;
        }
        size_t i;
        json_t *item;
        json_array_foreach (json_at(list, "items"), i, item)
            add_object(snapshot, item);
    }
    snapshot->agent = g_steal_pointer(&client);
    return TRUE;
}

static gboolean add_database_row(const char *key G_GNUC_UNUSED, const char *body, gpointer snapshot,
                                 GError **error G_GNUC_UNUSED)
{
    g_autoptr(json_t) object = json_loads(body, 0, NULL);
    add_object(snapshot, object);
    return TRUE;
}

Snapshot *inspect_snapshot_new(const Options *options, const Config *config)
{
    Snapshot *snapshot = g_new(Snapshot, 1);
    *snapshot = (Snapshot){
        .config = config,
        .socket = g_strdup(options_socket(options, config->socket)),
        .boot_id = shutdown_read_boot_id(NULL),
        .objects = object_array_new(),
        .by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .knows_secrets = TRUE,
        .domains_from_files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                                    (GDestroyNotify)domain_view_free),
    };
    if (!query_agent(snapshot, &snapshot->agent_error)) {
        g_hash_table_remove_all(snapshot->by_key);
        g_ptr_array_set_size(snapshot->objects, 0);
        g_autofree char *database = database_path(config->state_dir);
        database_peek(database, backup_expected_origin(config), add_database_row, snapshot,
                      &snapshot->objects_error);
    }
    return snapshot;
}

void inspect_snapshot_free(Snapshot *snapshot)
{
    g_free(snapshot->socket);
    g_free(snapshot->boot_id);
    g_clear_pointer(&snapshot->agent, client_free);
    g_clear_error(&snapshot->agent_error);
    g_ptr_array_unref(snapshot->objects);
    g_clear_error(&snapshot->objects_error);
    g_hash_table_unref(snapshot->by_key);
    g_clear_pointer(&snapshot->gpu_uses, gpu_uses_free);
    g_clear_pointer(&snapshot->scan, gpu_scan_free);
    g_clear_pointer(&snapshot->libvirt, overview_free);
    g_clear_error(&snapshot->libvirt_error);
    network_state_clear(&snapshot->network);
    g_clear_error(&snapshot->network_error);
    g_hash_table_unref(snapshot->domains_from_files);
    g_free(snapshot);
}

typedef struct {
    char *uri;
    char *network_name;
    gboolean with_hostdevs;
    GAsyncQueue *done;
    Overview *overview;
    GError *error;
    NetworkState network;
    GError *network_error;
} LibvirtQuery;

static gpointer run_query(gpointer data)
{
    LibvirtQuery *query = data;
    virConnect *connection = connection_open_read_only(query->uri, &query->error);
    if (connection) {
        network_state_read(connection, query->network_name, &query->network, &query->network_error);
        query->overview = overview_read(connection, query->with_hostdevs, &query->error);
        virConnectClose(connection);
    }
    g_async_queue_push(query->done, query);
    return NULL;
}

/* libvirt calls have no timeout, so a thread makes them. `query` is static because a thread that
 * hangs is abandoned and may still use it. */
static void query_libvirt(Snapshot *snapshot)
{
    static LibvirtQuery query;
    query = (LibvirtQuery){ g_strdup(snapshot->config->libvirt_uri),
                            g_strdup(snapshot->config->network_name),
                            snapshot->scan && snapshot->scan->any_usable, g_async_queue_new() };
    guint timeout_s = TIMEOUT_S + snapshot->objects->len * TIMEOUT_PER_OBJECT_MS / 1000;
    connection_setup();
    GThread *thread = g_thread_new("libvirt", run_query, &query);
    if (!g_async_queue_timeout_pop(query.done, (guint64)timeout_s * G_USEC_PER_SEC)) {
        g_thread_unref(thread);
        fail(&snapshot->libvirt_error, ERROR_EXPIRED, "libvirt has not answered in %u s",
             timeout_s);
        return;
    }
    g_thread_join(thread);
    g_free(query.uri);
    g_free(query.network_name);
    g_async_queue_unref(query.done);
    snapshot->libvirt = query.overview;
    snapshot->libvirt_error = query.error;
    snapshot->network = query.network;
    snapshot->network_error = query.network_error;
}

void inspect_snapshot_scan_gpus(Snapshot *snapshot, gboolean always)
{
    GpuScan *scan = snapshot->scan = gpu_scan_new(snapshot->config);
    if (always || scan->any_usable)
        query_libvirt(snapshot);
    if (snapshot->libvirt)
        scan->hostdevs = g_steal_pointer(&snapshot->libvirt->hostdevs);
    gpu_scan_drop_own(scan, snapshot->objects);
    snapshot->gpu_uses = gpu_scan_uses(scan, snapshot->config, snapshot->objects);
}

const Object *inspect_snapshot_find(const Snapshot *snapshot, const Kind *kind,
                                    const char *namespace, const char *name)
{
    g_autofree char *key = kind && name ? object_key_for(kind->id, namespace, name) : NULL;
    return key ? g_hash_table_lookup(snapshot->by_key, key) : NULL;
}

const Host *inspect_snapshot_host(const Snapshot *snapshot)
{
    g_autoptr(GPtrArray) hosts = inspect_snapshot_list(snapshot, KIND_HOST);
    const Host *host = hosts->len ? hosts->pdata[0] : NULL;
    return OR_EMPTY(host);
}

GPtrArray *inspect_snapshot_list(const Snapshot *snapshot, KindId kind)
{
    GPtrArray *found = g_ptr_array_new();
    for (guint i = 0; i < snapshot->objects->len; i++)
        if (object_kind(snapshot->objects->pdata[i])->id == kind)
            g_ptr_array_add(found, snapshot->objects->pdata[i]);
    return found;
}

const DomainView *inspect_snapshot_domain(const Snapshot *snapshot, const Vm *vm)
{
    static const DomainView undefined = { "Off" };
    const char *uuid = object_uid(vm);
    DomainView *view = g_hash_table_lookup(
        snapshot->libvirt ? snapshot->libvirt->domains : snapshot->domains_from_files, uuid);
    if (view || snapshot->libvirt)
        return view ? view : &undefined;
    g_autofree char *name = plan_domain_name(vm);
    view = domain_view_from_files(name, uuid);
    if (view)
        g_hash_table_insert(snapshot->domains_from_files, g_strdup(uuid), view);
    return view;
}
