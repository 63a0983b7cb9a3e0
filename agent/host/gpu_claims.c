#include "agent/host/gpu_claims.h"

#include "api/object.h"

const char *const gpu_claim_fields[] = { "gpus",          "nvSwitches",    "reservedGPUs",
                                         "returningGPUs", "nominatedGPUs", NULL };

json_t *gpu_claims_list(const json_t *status)
{
    json_t *claims = json_array();
    json_array_extend(claims, json_at(status, "gpus"));
    json_array_extend(claims, json_at(status, "nvSwitches"));
    return claims;
}

json_t *gpu_claims_attached(const json_t *status)
{
    g_autoptr(json_t) claims = gpu_claims_list(status);
    json_t *addresses = json_array();
    size_t i;
    json_t *claim;
    json_array_foreach (claims, i, claim) {
        if (json_at(claim, "replacedBy"))
            continue;
        json_array_append(addresses, json_at(claim, "address"));
        json_array_extend(addresses, json_at(claim, "companions"));
    }
    return addresses;
}

json_t *gpu_claims_held(const json_t *status)
{
    json_t *addresses = gpu_claims_attached(status);
    json_array_extend(addresses, json_at(status, "reservedGPUs"));
    json_array_extend(addresses, json_at(status, "returningGPUs"));
    return addresses;
}

static json_t *new_claim(const PciFunction *function, json_t *class_name)
{
    return json_pack("{s:s, s:O*, s:s, s:s*, s:i, s:s, s:o}", "address", function->address,
                     "gpuClassName", class_name, "pciID", function->id, "name", function->name,
                     "numaNode", function->numa_node, "busPath", function->bus_path, "companions",
                     pci_addresses(function->companions));
}

void gpu_claims_write(json_t *status, const json_t *wanted, const GpuChoice *choice)
{
    json_put(status, "gpus", NULL);
    json_put(status, "nvSwitches", NULL);
    if (!choice)
        return;
    g_autoptr(GPtrArray) cards = gpu_choice_cards(choice);
    for (guint i = 0; i < cards->len; i++) {
        unsigned entry = 0;
        while (entry < choice->count && choice->gpus[entry] != cards->pdata[i])
            entry++;
        json_t *class_name = json_at(json_array_get(wanted, entry), "gpuClassName");
        json_array_append_new(json_ensure_array(status, class_name ? "gpus" : "nvSwitches"),
                              new_claim(cards->pdata[i], class_name));
    }
}

gboolean gpu_claim_is_for(const json_t *claim, const PciFunction *function)
{
    return json_text_is(claim, "pciID", function->id) &&
           json_text_is(claim, "busPath", function->bus_path);
}

const PciFunction *gpu_claim_find(const json_t *claim, const GpuInventory *inventory)
{
    const PciFunction *function = gpu_inventory_find(inventory, json_text_at(claim, "address"));
    return function && gpu_claim_is_for(claim, function) ? function : NULL;
}

void gpu_claims_add(GpuUses *uses, const json_t *vm, const json_t *addresses)
{
    g_autofree char *name = g_strconcat(object_namespace(vm), "/", object_name(vm), NULL);
    size_t i;
    json_t *address;
    json_array_foreach (addresses, i, address)
        gpu_uses_add(uses, USE_MACHINE, json_string_value(address), name);
}

void gpu_claims_collect(GpuUses *uses, const GPtrArray *objects)
{
    for (guint i = 0; i < objects->len; i++) {
        const json_t *object = objects->pdata[i];
        KindId kind = object_kind(object)->id;
        g_autoptr(json_t) held = gpu_claims_held(json_at(object, "status"));
        if (kind == KIND_VM)
            gpu_claims_add(uses, object, held);
        if (kind == KIND_GPU_QUARANTINE)
            gpu_uses_add(uses, USE_QUARANTINE, json_text_at(object, "spec.address"),
                         json_text_at(object, "spec.reason"));
    }
}
