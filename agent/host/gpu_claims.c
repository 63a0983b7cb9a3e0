#include "agent/host/gpu_claims.h"

gboolean gpu_claims_exist(const VmStatus *status)
{
    return status->gpus.len || status->nv_switches.len || status->reserved_gpus.len ||
           status->returning_gpus.len || status->nominated_gpus.len;
}

GPtrArray *gpu_claims_list(const VmStatus *status)
{
    GPtrArray *claims = g_ptr_array_new();
    list_foreach (claim, &status->gpus)
        g_ptr_array_add(claims, (gpointer)claim);
    list_foreach (claim, &status->nv_switches)
        g_ptr_array_add(claims, (gpointer)claim);
    return claims;
}

static void add_all(TextList *addresses, const TextList *more)
{
    list_foreach (address, more)
        texts_add(addresses, *address);
}

static void add_claimed(TextList *addresses, const GpuClaimList *claims)
{
    list_foreach (claim, claims) {
        if (claim->replaced_by)
            continue;
        texts_add(addresses, claim->address);
        add_all(addresses, &claim->companions);
    }
}

TextList *gpu_claims_attached(const VmStatus *status)
{
    TextList *addresses = g_new0(TextList, 1);
    add_claimed(addresses, &status->gpus);
    add_claimed(addresses, &status->nv_switches);
    return addresses;
}

TextList *gpu_claims_held(const VmStatus *status)
{
    TextList *addresses = gpu_claims_attached(status);
    add_all(addresses, &status->reserved_gpus);
    add_all(addresses, &status->returning_gpus);
    return addresses;
}

static void add_claim(GpuClaimList *claims, const PciFunction *function, const char *class_name)
{
    g_autoptr(TextList) companions = pci_addresses(function->companions);
    GpuClaim claim = {
        .address = function->address,
        .gpu_class_name = class_name,
        .pci_id = function->id,
        .name = function->name,
        .numa_node = function->numa_node,
        .bus_path = function->bus_path,
        .companions = *companions,
    };
    list_append(claims, &claim);
}

void gpu_claims_write(VmStatus *status, const GpuRefList *wanted, const GpuChoice *choice)
{
    typed_clear(&status->gpus);
    typed_clear(&status->nv_switches);
    if (!choice)
        return;
    g_autoptr(GPtrArray) cards = gpu_choice_cards(choice);
    for (guint i = 0; i < cards->len; i++) {
        unsigned entry = 0;
        while (entry < choice->count && choice->gpus[entry] != cards->pdata[i])
            entry++;
        const char *class_name = entry < wanted->len ? wanted->items[entry].gpu_class_name : NULL;
        add_claim(class_name ? &status->gpus : &status->nv_switches, cards->pdata[i], class_name);
    }
}

gboolean gpu_claim_is_for(const GpuClaim *claim, const PciFunction *function)
{
    return g_strcmp0(claim->pci_id, function->id) == 0 &&
           g_strcmp0(claim->bus_path, function->bus_path) == 0;
}

const PciFunction *gpu_claim_find(const GpuClaim *claim, const GpuInventory *inventory)
{
    const PciFunction *function = gpu_inventory_find(inventory, claim->address);
    return function && gpu_claim_is_for(claim, function) ? function : NULL;
}

void gpu_claims_add(GpuUses *uses, const Vm *vm, const TextList *addresses)
{
    g_autofree char *name = g_strconcat(object_namespace(vm), "/", object_name(vm), NULL);
    list_foreach (address, addresses)
        gpu_uses_add(uses, USE_MACHINE, *address, name);
}

void gpu_claims_collect(GpuUses *uses, const GPtrArray *objects)
{
    for (guint i = 0; i < objects->len; i++) {
        const Object *object = objects->pdata[i];
        if (object->kind->id == KIND_VM) {
            g_autoptr(TextList) held = gpu_claims_held(&as_vm(object)->status);
            gpu_claims_add(uses, as_vm(object), held);
        } else if (object->kind->id == KIND_GPU_QUARANTINE) {
            const GpuQuarantineSpec *spec = &as_gpu_quarantine(object)->spec;
            gpu_uses_add(uses, USE_QUARANTINE, spec->address, spec->reason);
        }
    }
}
