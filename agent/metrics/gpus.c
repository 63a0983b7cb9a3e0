/* Metrics of the host's GPUs, and of the VMs that claim them. */
#include "agent/host/gpu_claims.h"
#include "agent/host/gpu_pool.h"
#include "agent/metrics/page.h"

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
        expose_sample(out, 1, "address", gpu->address, "state", blocker ? blocker->state : "Free",
                      NULL);
    }
}

/* Returns the role in which the VM holds the PCI address. */
static const char *role_of(const json_t *status, const char *address, const char **class_name)
{
    g_autoptr(json_t) claims = gpu_claims_list(status);
    size_t i;
    json_t *claim;
    json_array_foreach (claims, i, claim) {
        if (json_text_is(claim, "address", address) && !json_at(claim, "replacedBy")) {
            *class_name = json_text_at(claim, "gpuClassName");
            return *class_name ? "gpu" : "nvswitch";
        }
    }
    return json_array_has_text(json_at(status, "reservedGPUs"), address)    ? "reserved"
           : json_array_has_text(json_at(status, "returningGPUs"), address) ? "returning"
                                                                            : "companion";
}

static void write_claims(Exposition *out, const json_t *vm)
{
    const json_t *status = json_at(vm, "status");
    g_autoptr(json_t) held = gpu_claims_held(status);
    g_autoptr(GHashTable) written = g_hash_table_new(g_str_hash, g_str_equal);
    size_t i;
    json_t *item;
    json_array_foreach (held, i, item) {
        const char *address = json_string_value(item), *class_name = NULL;
        const char *role = role_of(status, address, &class_name);
        if (g_hash_table_add(written, (gpointer)address))
            expose_sample(out, 1, "address", address, "namespace", object_namespace(vm), "name",
                          object_name(vm), "role", role, "gpu_class", class_name, NULL);
    }
}

static void write_classes(Exposition *out, const Agent *agent, const char *field)
{
    g_autoptr(GPtrArray) classes = store_list(agent->store, KIND_GPU_CLASS, NULL);
    for (guint i = 0; i < classes->len; i++)
        if (json_at(classes->pdata[i], field))
            expose_sample(out, (double)json_integer_at(classes->pdata[i], field), "gpu_class",
                          object_name(classes->pdata[i]), NULL);
}

void metrics_write_gpus(Exposition *out, const Agent *agent)
{
    if (agent->gpus->scan)
        write_devices(out, agent->gpus);

    g_autoptr(GPtrArray) machines = store_list_having(agent->store, KIND_VM, gpu_claim_fields);
    expose_family(out, "dvpnode_gpu_claim", "A PCI function that a VM holds.");
    for (guint i = 0; i < machines->len; i++)
        write_claims(out, machines->pdata[i]);

    g_autoptr(GPtrArray) quarantines = store_list(agent->store, KIND_GPU_QUARANTINE, NULL);
    expose_family(out, "dvpnode_gpu_quarantine", "A PCI function that is quarantined.");
    for (guint i = 0; i < quarantines->len; i++)
        expose_sample(out, 1, "address", json_text_at(quarantines->pdata[i], "spec.address"),
                      "quarantine", object_name(quarantines->pdata[i]), NULL);

    expose_family(out, "dvpnode_gpu_class_devices", "GPUs that the class selects.");
    write_classes(out, agent, "status.total");
    expose_family(out, "dvpnode_gpu_class_devices_free",
                  "GPUs of the class that can be allocated.");
    write_classes(out, agent, "status.free");
}
