#include "agent/config/settings.h"

#include "client/client.h"

#define MEMBER(member) (((Config *)NULL)->member)
#define FIELD(member)                                                                              \
    offsetof(Config, member), sizeof(__typeof__(MEMBER(member))), _Generic(MEMBER(member), char *: TRUE, default: FALSE)

enum {
    HOUR_S = 3600,
    DAY_S = 24 * HOUR_S,
    YEAR_S = 365 * DAY_S,
};

const Setting config_settings[] = {
    { "[agent] socket", FIELD(socket), NULL, DEFAULT_SOCKET, .variable = "DVPNODE_SOCKET",
      .needs_restart = TRUE },
    { "[agent] state_dir", FIELD(state_dir), value_path, "/var/lib/dvpnode",
      .needs_restart = TRUE },
    { "[agent] keep_events", FIELD(keep_events_s), value_unsigned, "86400", YEAR_S },
    { "[agent] keep_operations", FIELD(keep_operations_s), value_unsigned, "86400", YEAR_S },
    { "[agent] keep_etcd_disks", FIELD(keep_etcd_disks_s), value_unsigned, "86400", YEAR_S },
    { "[metrics] listen", FIELD(metrics_listen), value_metrics_address, .needs_restart = TRUE },
    { "[libvirt] uri", FIELD(libvirt_uri), NULL, "qemu:///system", .needs_restart = TRUE },
    { "[libvirt] accelerator", FIELD(accelerator), value_accelerator, "auto",
      .needs_restart = TRUE },
    { "[network] name", FIELD(network_name), NULL, "dvpnode", .needs_restart = TRUE },
    { "[network] subnet", FIELD(subnet), value_subnet, .needs_restart = TRUE },
    { "[network] bridge", FIELD(bridge), .needs_restart = TRUE },
    { "[images] import_dirs", FIELD(imports.dirs), value_paths, "" },
    { "[images] proxy", FIELD(imports.proxy) },
    { "[images] no_proxy", FIELD(imports.no_proxy) },
    { "[images] insecure_registries", FIELD(imports.insecure_registries), value_list, "" },
    { "[images] stall_timeout", FIELD(imports.stall_timeout_s), value_unsigned, "60", HOUR_S },
    { "[images] max_size", FIELD(imports.max_bytes), value_size, "2Ti" },
    { "[" STORAGE_DIRS_GROUP "] " ANY_KEY, FIELD(disk_dirs), value_disk_dir, "" },
    { "[host] reserved_cpu", FIELD(host.reserved_millicpu), value_millicpu, "500m" },
    { "[host] reserved_memory", FIELD(host.reserved_memory_bytes), value_bytes, "1Gi" },
    { "[host] cpu_overcommit", FIELD(host.cpu_overcommit), value_ratio, "1" },
    { "[host] memory_overcommit", FIELD(host.memory_overcommit), value_ratio, "1" },
    { "[host] dedicated_cpus", FIELD(host), value_dedicated_cpus },
    { "[host] parallel_starts", FIELD(host.parallel_starts), value_unsigned, "4", 1000 },
    { "[host] autoscale_interval", FIELD(host.autoscale_interval_s), value_unsigned, "10", HOUR_S },
    { "[gpus] reserved", FIELD(reserved_gpus), value_gpus, "" },
    /* The kernel waits 65 s for a card to come back from its reset. */
    { "[gpus] handover_timeout", FIELD(vfio_timeout_s), value_unsigned, "90", HOUR_S },
    { "[gpu-sets] " ANY_KEY, FIELD(gpu_sets), value_gpu_set, "" },
    { "[migration] listen", FIELD(migration.listen), value_peer_address, .needs_restart = TRUE },
    { "[migration] qemu_tls_dir", FIELD(migration.qemu_tls_dir), value_path, "/etc/pki/qemu",
      .needs_restart = TRUE },
    { "[migration] bandwidth", FIELD(migration.bytes_per_s), value_bandwidth, "640Mi" },
    { "[migration] max_downtime_ms", FIELD(migration.max_downtime_ms), value_unsigned, "300",
      60 * 1000 },
    { "[migration] completion_timeout", FIELD(migration.completion_s_per_gib), value_unsigned,
      "800", DAY_S },
    { "[migration] progress_timeout", FIELD(migration.progress_timeout_s), value_unsigned, "150",
      DAY_S },
    { "[migration] peer_timeout", FIELD(migration.peer_timeout_s), value_unsigned, "30", DAY_S },
    { "[migration] max_outgoing", FIELD(migration.max_outgoing), value_unsigned, "1",
      MAX_MIGRATIONS_EACH_WAY },
    { "[migration] max_incoming", FIELD(migration.max_incoming), value_unsigned, "1",
      MAX_MIGRATIONS_EACH_WAY },
    { NULL },
};
