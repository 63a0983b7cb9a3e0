/* Claims a VM's MAC and NAT addresses; see agent/controllers/network/address.h. */
#include "agent/controllers/network/address.h"
#include "agent/controllers/vm/context.h"
#include "agent/host/nat.h"

#define CONDITION "VirtualMachineIPAddressReady"

enum {
    ADDRESS_POLL_S = 5,
};

char *machine_mac_target(const char *mac)
{
    return g_strconcat("mac/", mac, NULL);
}

void machine_link_address(const json_t *vm, Links *links)
{
    const char *mac = json_text_at(vm, "status.macAddress");
    const char *address = json_text_at(vm, "status.reservedAddress");
    const char *name = address_name_in(vm), *claimed = json_text_at(vm, "status." ADDRESS_NAME);
    if (mac)
        links_add(links, LINK_HOLDS, machine_mac_target(mac));
    if (address)
        links_add(links, LINK_HOLDS, address_target(address));
    if (name)
        links_add(links, LINK_FOLLOWS, object_key_for(KIND_VM_ADDRESS, object_namespace(vm), name));
    if (claimed)
        links_add(links, LINK_HOLDS,
                  object_key_for(KIND_VM_ADDRESS, object_namespace(vm), claimed));
}

static json_t *find_other_user(const MachineContext *machine, const json_t *named)
{
    ReconcileContext *ctx = machine->ctx;
    g_autofree char *key = object_key(named);
    g_autoptr(GPtrArray) users = list_holders(ctx->agent, key);
    if (users->len && users->pdata[0] != ctx->object)
        return users->pdata[0];
    /* A VM that already had the address may claim the object later, or never. */
    json_t *holder = address_find_holder(ctx->agent, json_text_at(named, "status.address"), KIND_VM,
                                         ctx->object);
    if (holder)
        task_requeue_after(ctx->task, ADDRESS_POLL_S);
    return holder;
}

/* Returns NULL on failure, with the cause in the status summary. */
static json_t *find_named_address(MachineContext *machine, const char *name)
{
    ReconcileContext *ctx = machine->ctx;
    const Config *config = ctx->agent->config;
    json_t *named = reconcile_find(ctx, KIND_VM_ADDRESS, name);
    /* The agent may have restarted with another network, and not yet reconciled the object. */
    if (config->bridge ||
        !subnet_has_guest(nat_subnet(ctx->agent), json_text_at(named, "status.address")) ||
        (object_is_deleting(named) && !json_text_is(machine->status, ADDRESS_NAME, name))) {
        reconcile_wait_for(ctx, "VirtualMachineIPAddressNotReady", KIND_VM_ADDRESS, name);
        return NULL;
    }
    json_t *other = find_other_user(machine, named);
    if (!other)
        return named;
    g_autofree char *label = object_label(named);
    status_report(machine->status, "Pending", "AddressInUse",
                  "Remove the address from that VM, or name another address.",
                  "%s belongs to virtualmachine/%s", label, object_name(other));
    return NULL;
}

void machine_find_address(MachineContext *machine)
{
    const char *name = address_name_in(machine->ctx->object);
    machine->named_address = name ? find_named_address(machine, name) : NULL;
    if (!name)
        condition_remove(machine->status, CONDITION);
    else if (machine->named_address)
        condition_set(machine->status, CONDITION, TRUE, CONDITION, NULL);
    else
        machine_set_blocker(machine, CONDITION);
}

static gboolean has_address_of(const MachineContext *machine, const json_t *named)
{
    const char *address = json_text_at(named, "status.address");
    return address && json_text_is(machine->status, "reservedAddress", address);
}

void machine_claim_named_address(MachineContext *machine)
{
    const char *name = address_name_in(machine->ctx->object);
    const char *claimed = json_text_at(machine->status, ADDRESS_NAME);
    if (g_strcmp0(name, claimed) == 0 || object_is_deleting(machine->ctx->object) ||
        (machine_is_active(machine) && !has_address_of(machine, machine->named_address)))
        return;
    if (claimed &&
        has_address_of(machine, reconcile_find(machine->ctx, KIND_VM_ADDRESS, claimed))) {
        /* Undefine first, or `virsh start` would let the guest lease the released address. */
        if (machine->cache->info.definition) {
            machine_forget_definition(machine);
            machine_job_start(machine->ctx->task, machine_new_job(machine, POWER_UNDEFINE));
            return;
        }
        json_put(machine->status, "reservedAddress", NULL);
    }
    json_put_text(machine->status, ADDRESS_NAME, machine->named_address ? name : NULL);
}

static gboolean claim_nat_address(MachineContext *machine)
{
    ReconcileContext *ctx = machine->ctx;
    if (!subnet_is_known(nat_subnet(ctx->agent))) {
        nat_report_wait(ctx->agent, machine->status);
        machine_set_blocker(machine, NULL);
        return FALSE;
    }
    if (machine->named_address) {
        json_put_text(machine->status, "reservedAddress",
                      json_text_at(machine->named_address, "status.address"));
        return TRUE;
    }
    if (subnet_has_guest(nat_subnet(ctx->agent), json_text_at(machine->status, "reservedAddress")))
        return TRUE;

    g_autofree char *address = address_find_free(ctx->agent);
    json_put_text(machine->status, "reservedAddress", address);
    if (address)
        return TRUE;
    address_report_none_free(ctx);
    machine_set_blocker(machine, NULL);
    return FALSE;
}

static void claim_mac(MachineContext *machine, char *candidate)
{
    g_autofree char *mac = candidate;
    g_autofree char *target = machine_mac_target(mac);
    if (!json_at(machine->status, "macAddress") &&
        !relations_is_taken(machine->ctx->agent->relations, target, NULL))
        json_put_text(machine->status, "macAddress", mac);
}

gboolean machine_claim_address(MachineContext *machine)
{
    ReconcileContext *ctx = machine->ctx;
    if (ctx->agent->config->bridge)
        json_put(machine->status, "reservedAddress", NULL);
    else if (!claim_nat_address(machine))
        return FALSE;

    /* The MAC derived from the address may be taken: a VM keeps its MAC if its address changes. */
    guint32 address;
    if (address_parse(json_text_at(machine->status, "reservedAddress"), &address))
        claim_mac(machine, address_mac(address, store_id(ctx->agent->store)));
    while (!json_at(machine->status, "macAddress"))
        claim_mac(machine, address_mac(g_random_int(), object_uid(ctx->object)));
    return TRUE;
}
