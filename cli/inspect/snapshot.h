/* Gathers the host's state for `dvpnode inspect`, without changing anything. Queries the agent and
 * libvirtd, and falls back to their files if they do not respond. */
#pragma once

#include "agent/host/gpu_scan.h"
#include "api/object.h"
#include "cli/common/command.h"
#include "net/network_state.h"
#include "vm/libvirt/overview.h"

typedef struct {
    const Config *config;
    const GError *config_error; /* If set, `config` holds the defaults. */
    char *socket;
    char *boot_id;
    Client *agent; /* NULL if `agent_error` is set. */
    GError *agent_error;
    GPtrArray *objects; /* May be incomplete if `objects_error` is set. */
    GError *objects_error;
    GHashTable *by_key;
    gboolean knows_secrets; /* FALSE for a viewer, who may not read Secrets. */

    GpuScan *scan; /* inspect_snapshot_scan_gpus sets this and `gpu_uses`. */
    GpuUses *gpu_uses;
    Overview *libvirt; /* NULL until libvirt is queried, or if `libvirt_error` is set. */
    GError *libvirt_error;
    NetworkState network; /* Read along with `libvirt`. */
    GError *network_error;
    GHashTable *domains_from_files;
} Snapshot;

Snapshot *inspect_snapshot_new(const Options *options, const Config *config);
void inspect_snapshot_free(Snapshot *snapshot);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Snapshot, inspect_snapshot_free)

/* Scans the GPUs. Also queries libvirt, if a GPU can be assigned or `always` is set. */
void inspect_snapshot_scan_gpus(Snapshot *snapshot, gboolean always);

/* Returns NULL if there is no such object, or if `kind` or `name` is NULL. */
const Object *inspect_snapshot_find(const Snapshot *snapshot, const Kind *kind,
                                    const char *namespace, const char *name);
/* Returns the Host, which is empty if there is none. */
const Host *inspect_snapshot_host(const Snapshot *snapshot);
GPtrArray *inspect_snapshot_list(const Snapshot *snapshot, KindId kind);

/* Returns NULL if the domain's state is unknown. An undefined domain is "Off" and has no XML. */
const DomainView *inspect_snapshot_domain(const Snapshot *snapshot, const Vm *vm);
