#pragma once

#include "agent/host/gpu_scan.h"
#include "api/object.h"
#include "cli/common/command.h"
#include "net/network_state.h"
#include "vm/libvirt/overview.h"

/* What can be learnt of the host, from the daemons that answer and from the files of those that do
 * not. Gathering it changes nothing. */
typedef struct {
    const Config *config;
    const GError *config_error; /* With this, `config` has the defaults. */
    char *socket;
    Client *agent; /* NULL with `agent_error`. */
    GError *agent_error;
    GPtrArray *objects; /* With `objects_error`, those that could be read. */
    GError *objects_error;
    GHashTable *by_key;
    gboolean knows_secrets; /* A viewer may not read them. */

    GpuScan *scan; /* These two are there after inspect_snapshot_scan_gpus. */
    GpuUses *gpu_uses;
    Overview *libvirt; /* NULL until it has been asked, and with `libvirt_error`. */
    GError *libvirt_error;
    NetworkState network; /* Read along with `libvirt`. */
    GError *network_error;
    GHashTable *domains_from_files;
} Snapshot;

Snapshot *inspect_snapshot_new(const Options *options, const Config *config);
void inspect_snapshot_free(Snapshot *snapshot);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Snapshot, inspect_snapshot_free)

/* It asks libvirt too, if there is a GPU to hand out or `always` is set. */
void inspect_snapshot_scan_gpus(Snapshot *snapshot, gboolean always);

json_t *inspect_snapshot_find(const Snapshot *snapshot, KindId kind, const char *namespace,
                              const char *name);
GPtrArray *inspect_snapshot_list(const Snapshot *snapshot, KindId kind);

/* NULL if nothing tells. One that is not defined is off, and has no XML. */
const DomainView *inspect_snapshot_domain(const Snapshot *snapshot, const json_t *vm);
