/* Metrics of the host's GPUs, and of the VMs that claim them. */
#include "agent/host/gpu_claims.h"
#include "agent/host/gpu_pool.h"
#include "agent/host/indexes.h"
#include "agent/metrics/page.h"
#include "agent/runtime/reconcile.h"

static void write_devices(Exposition *out, const GpuPool *pool)
{
    const GPtrArray *gpus = pool->scan->inventory->gpus;
    expose_family(out, "dvpnode_gpu_info", "A GPU of this host.");
    for (guint i = 0; i < gpus->len; i++) {
        const PciFunction *gpu = gpus->pdata[i];
        g_autofree char *node =
            gpu->numa_node == PCI_UNKNOWN ? NULL : g_strdup_printf("%d", gpu->numa_node);
        expose_sample(out, 1, "address", gpu->address, "pci_id", gpu->id, "model", gpu->name,
                      "numa_node", node, "driver", gpu->driver, NULL);
    }

    g_autoptr(GpuUses) uses = gpu_pool_uses(pool);
    expose_family(out, "dvpnode_gpu_state", "Free, or the reason why the GPU cannot be allocated.");
    for (guint i = 0; i < gpus->len; i++) {
        const PciFunction *gpu = gpus->pdata[i];
        g_autoptr(GpuBlocker) blocker = gpu_find_blocker(gpu, uses);
        expose_sample(out, 1, "address", gpu->address, "state", gpu_state_name(blocker), NULL);
    }
}

/* Returns the role in which the VM holds the PCI address. */
static const char *role_of(const VmStatus *status, const char *address, const char **class_name)
{
    g_autoptr(GPtrArray) claims = gpu_claims_list(status);
    for (guint i = 0; i < claims->len; i++) {
        const GpuClaim *claim = claims->pdata[i];
        if (g_strcmp0(claim->address, address) == 0 && !claim->replaced_by) {
            *class_name = claim->gpu_class_name;
            return *class_name ? "gpu" : "nvswitch";
        }
    }
    return texts_contain(&status->reserved_gpus, address)    ? "reserved"
           : texts_contain(&status->returning_gpus, address) ? "returning"
                                                             : "companion";
}

static void write_claims(Exposition *out, const Vm *vm)
{
    g_autoptr(TextList) held = gpu_claims_held(&vm->status);
    g_autoptr(GHashTable) written = g_hash_table_new(g_str_hash, g_str_equal);
    list_foreach (item, held) {
        const char *address = *item, *class_name = NULL;
        const char *role = role_of(&vm->status, address, &class_name);
        if (g_hash_table_add(written, (gpointer)address))
            expose_sample(out, 1, "address", address, "namespace", object_namespace(vm), "name",
                          object_name(vm), "role", role, "gpu_class", class_name, NULL);
    }
}

static void write_classes(Exposition *out, const Runtime *runtime, gboolean only_free)
{
    g_autoptr(GPtrArray) classes = store_list(runtime->store, KIND_GPU_CLASS, NULL);
    for (guint i = 0; i < classes->len; i++) {
        const GpuClass *class = classes->pdata[i];
        if (only_free ? class->status.has_free : class->status.has_total)
            expose_sample(out, (double)(only_free ? class->status.free : class->status.total),
                          "gpu_class", object_name(class), NULL);
    }
}

void metrics_write_gpus(Exposition *out, const HostState *host)
{
    if (host->gpus->scan)
        write_devices(out, host->gpus);

    g_autoptr(GPtrArray) machines = list_indexed(host->runtime, GPU_CLAIMS_INDEX);
    expose_family(out, "dvpnode_gpu_claim", "A PCI function that a VM holds.");
    for (guint i = 0; i < machines->len; i++)
        write_claims(out, machines->pdata[i]);

    g_autoptr(GPtrArray) quarantines = store_list(host->runtime->store, KIND_GPU_QUARANTINE, NULL);
    expose_family(out, "dvpnode_gpu_quarantine", "A PCI function that is quarantined.");
    for (guint i = 0; i < quarantines->len; i++)
        expose_sample(out, 1, "address", as_gpu_quarantine(quarantines->pdata[i])->spec.address,
                      "quarantine", object_name(quarantines->pdata[i]), NULL);

    expose_family(out, "dvpnode_gpu_class_devices", "GPUs that the class selects.");
    write_classes(out, host->runtime, FALSE);
    expose_family(out, "dvpnode_gpu_class_devices_free",
                  "GPUs of the class that can be allocated.");
    write_classes(out, host->runtime, TRUE);
}
