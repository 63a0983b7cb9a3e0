#include "agent/migration/startup.h"

#include "agent/migration/target/incoming.h"
#include "agent/migration/target/peer_requests.h"

Peering *peering_new(const HostState *host)
{
    const Runtime *runtime = host->runtime;
    const MigrationSettings *settings = &runtime->config->migration;
    Peering *peering = g_new0(Peering, 1);
    peering->host = host;
    peering->incoming_migrations =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, incoming_unref);
    if (!settings->listen) {
        peering->off_reason = g_strdup("migration is off; set [migration] listen in the agent's "
                                       "configuration, and restart it");
        return peering;
    }

    g_autoptr(GError) error = NULL;
    peering->identity = identity_open(runtime->config->state_dir, settings->qemu_tls_dir,
                                      object_name(store_host(runtime->store)), &error);
    peering->server =
        peering->identity ? peer_server_start(peering, peer_request_handle, &error) : NULL;
    if (peering->server) {
        g_message("peers can connect to %s", settings->listen);
        return peering;
    }
    g_clear_pointer(&peering->identity, identity_free);
    peering->off_reason =
        g_strconcat("migration is off until the agent's next start: ", error->message, NULL);
    g_warning("%s", peering->off_reason);
    return peering;
}

gboolean peering_stop(Peering *peering)
{
    if (peering->server && !peer_server_stop(peering->server))
        return FALSE;
    g_hash_table_unref(peering->incoming_migrations);
    g_clear_pointer(&peering->identity, identity_free);
    g_free(peering->off_reason);
    g_free(peering);
    return TRUE;
}
