/* The agent's configuration (dvpnode.conf), and the paths in its state directory. */
#pragma once

#include "disks/image/import_settings.h"
#include "model/cpu_list.h"
#include "net/subnet.h"

#define DEFAULT_CONFIG "/etc/dvpnode/dvpnode.conf"
#define RECOVERY_DIR "recovery"
#define STORAGE_DIRS_GROUP "storage-folders"

enum {
    METRICS_PORT = 9466,
    /* The peers of both directions must fit in the 16 certificates that QEMU loads. */
    MAX_MIGRATIONS_EACH_WAY = 7,
};

typedef enum {
    ACCELERATOR_AUTO,
    ACCELERATOR_KVM,
    ACCELERATOR_TCG,
} Accelerator;

typedef struct {
    gint64 reserved_millicpu;
    gint64 reserved_memory_bytes;
    double cpu_overcommit;
    double memory_overcommit;
    cpu_set_t dedicated_cpus;
    char *shared_cpus; /* The remaining CPUs, or NULL if none is dedicated. */
    unsigned parallel_starts;
    unsigned autoscale_interval_s;
} HostSettings;

typedef struct {
    char *listen; /* ADDRESS:PORT, or NULL while migration is off. */
    char *qemu_tls_dir;
    gint64 bytes_per_s;
    unsigned max_downtime_ms;
    unsigned completion_s_per_gib;
    unsigned progress_timeout_s;
    unsigned peer_timeout_s;
    unsigned max_outgoing, max_incoming;
} MigrationSettings;

typedef struct {
    char *path; /* The argument of config_load; may be NULL. */
    char *socket;
    char *state_dir;
    char *metrics_listen; /* ADDRESS:PORT, or NULL. */
    unsigned keep_events_s;
    unsigned keep_operations_s;
    unsigned keep_etcd_disks_s;
    HostSettings host;
    MigrationSettings migration;
    char *libvirt_uri;
    Accelerator accelerator;
    char *bridge; /* NULL for the NAT network. */
    char *network_name;
    Subnet subnet; /* Unknown unless configured. nat_subnet returns the subnet in use. */
    ImportSettings imports;
    GHashTable *disk_dirs; /* Paths by name. The default directory has the empty name. */
    GStrv reserved_gpus;
    GPtrArray *gpu_sets;
    unsigned vfio_timeout_s;
} Config;

/* Returns `path`, or else $DVPNODE_CONFIG, or NULL if neither is set. */
const char *config_named_path(const char *path);

/* Reads the file that config_named_path returns, or else DEFAULT_CONFIG if it exists. */
Config *config_load(const char *path, GError **error);
void config_free(Config *config);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Config, config_free)

/* Resets the settings in `config` that require a restart to their values in `running`. Returns the
 * names of those that differed, or NULL. */
char *config_keep_restart_settings(Config *config, const Config *running);

/* Returns the reason why guests cannot use KVM, or NULL if they can. */
const char *config_kvm_blocker(const Config *config);

/* Returns the disk directory of this name, or NULL if unknown. A NULL `name` gives the default. */
const char *config_disk_dir(const Config *config, const char *name);
char *config_known_dirs_path(const Config *config);

/* Files are named only by UID or by content, so no user input reaches a path. */
char *config_cache_path(const Config *config, const char *id);
char *config_work_dir(const Config *config, const char *uid);
char *config_machine_dir(const Config *config, const char *uid);
char *config_gpu_dir(const Config *config);

gboolean config_create_dirs(const Config *config, GError **error);
