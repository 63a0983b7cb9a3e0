#include "agent/config/migration.h"

#include "agent/config/listen_address.h"
#include "api/quantity.h"
#include "base/error.h"
#include "model/certificate.h"

#define GROUP "migration"

enum {
    MAX_SECONDS = 24 * 3600,
    MAX_DOWNTIME_MS = 60 * 1000,
};

static gboolean read_bandwidth(MigrationSettings *settings, GKeyFile *file, GError **error)
{
    g_autofree char *text = config_read_text(file, GROUP, "bandwidth", "640Mi");
    return (quantity_parse(text, &settings->bytes_per_s) == QUANTITY_OK &&
            settings->bytes_per_s >= MIB && settings->bytes_per_s <= 1024 * GIB) ||
           fail(error, ERROR_INVALID,
                "[" GROUP "] bandwidth: \"%s\" is not a number of bytes a second from 1Mi to 1Ti, "
                "such as 640Mi",
                text);
}

gboolean config_read_migration(Config *config, GKeyFile *file, GError **error)
{
    MigrationSettings *settings = &config->migration;
    *settings = (MigrationSettings){
        .listen = config_read_text(file, GROUP, "listen", NULL),
        .qemu_tls_dir = config_read_text(file, GROUP, "qemu_tls_dir", "/etc/pki/qemu"),
        .max_downtime_ms = 300,
        .completion_s_per_gib = 800,
        .progress_timeout_s = 150,
        .peer_timeout_s = 30,
        .max_outgoing = 1,
        .max_incoming = 1,
    };
    const struct {
        const char *key;
        unsigned max, *value;
    } numbers[] = {
        { "max_downtime_ms", MAX_DOWNTIME_MS, &settings->max_downtime_ms },
        { "completion_timeout", MAX_SECONDS, &settings->completion_s_per_gib },
        { "progress_timeout", MAX_SECONDS, &settings->progress_timeout_s },
        { "peer_timeout", MAX_SECONDS, &settings->peer_timeout_s },
        { "max_outgoing", MAX_MIGRATIONS_EACH_WAY, &settings->max_outgoing },
        { "max_incoming", MAX_MIGRATIONS_EACH_WAY, &settings->max_incoming },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        if (!config_read_unsigned(file, GROUP, numbers[i].key, numbers[i].max, numbers[i].value,
                                  error))
            return FALSE;
    return listen_address_check("[" GROUP "] listen", settings->listen, PEER_PORT, error) &&
           config_check_absolute("[" GROUP "] qemu_tls_dir", settings->qemu_tls_dir, error) &&
           read_bandwidth(settings, file, error);
}
