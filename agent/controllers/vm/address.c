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

void machine_link_address(const Vm *vm, Links *links)
{
    const VmStatus *status = &vm->status;
    if (status->mac_address)
        links_add(links, LINK_HOLDS, machine_mac_target(status->mac_address));
    if (status->reserved_address)
        links_add(links, LINK_HOLDS, address_target(status->reserved_address));
    if (status->virtual_machine_ip_address_name)
        links_add(links, LINK_HOLDS,
                  object_key_for(KIND_VM_ADDRESS, object_namespace(vm),
                                 status->virtual_machine_ip_address_name));
}

static const Object *find_other_user(const MachineContext *machine, const VmAddress *named)
{
    ReconcileContext *ctx = machine->ctx;
    g_autofree char *key = object_key(named);
    g_autoptr(GPtrArray) users = list_holders(ctx->runtime, key);
    if (users->len && users->pdata[0] != ctx->stored)
        return users->pdata[0];
    /* A VM that already had the address may claim the object later, or never. */
    const Object *holder =
        address_find_holder(ctx->runtime, named->status.address, KIND_VM, ctx->stored);
    if (holder)
        task_requeue_after(ctx->task, ADDRESS_POLL_S);
    return holder;
}

/* Returns NULL on failure, with the cause in the status summary. */
static const VmAddress *find_named_address(MachineContext *machine, const char *name)
{
    ReconcileContext *ctx = machine->ctx;
    const Config *config = ctx->runtime->config;
    const VmAddress *named = as_vm_address(reconcile_find(ctx, KIND_VM_ADDRESS, name));
    /* The agent may have restarted with another network, and not yet reconciled the object. */
    if (config->bridge || !named ||
        !subnet_has_guest(nat_subnet(ctx->host), named->status.address) ||
        (object_is_deleting(named) &&
         g_strcmp0(machine->status->virtual_machine_ip_address_name, name) != 0)) {
        reconcile_wait_for(ctx, REASON_VIRTUAL_MACHINE_IP_ADDRESS_NOT_READY, KIND_VM_ADDRESS, name);
        return NULL;
    }
    const Object *other = find_other_user(machine, named);
    if (!other)
        return named;
    g_autofree char *label = object_label(named);
    status_report(machine->vm, REASON_ADDRESS_IN_USE,
                  "Remove the address from that VM, or name another address.",
                  "%s belongs to virtualmachine/%s", label, object_name(other));
    return NULL;
}

void machine_find_address(MachineContext *machine)
{
    const char *name = address_name_in(machine->vm);
    machine->named_address = name ? find_named_address(machine, name) : NULL;
    if (!name)
        condition_remove(machine->vm, CONDITION);
    else if (machine->named_address)
        condition_set(machine->vm, CONDITION, TRUE, CONDITION, NULL);
    else
        machine_set_blocker(machine, CONDITION);
}

static gboolean has_address_of(const MachineContext *machine, const VmAddress *named)
{
    const char *address = OR_EMPTY(named)->status.address;
    return address && g_strcmp0(machine->status->reserved_address, address) == 0;
}

void machine_claim_named_address(MachineContext *machine)
{
    const char *name = address_name_in(machine->vm);
    const char *claimed = machine->status->virtual_machine_ip_address_name;
    if (g_strcmp0(name, claimed) == 0 || object_is_deleting(machine->vm) ||
        (machine_is_active(machine) && !has_address_of(machine, machine->named_address)))
        return;
    if (claimed && has_address_of(machine, as_vm_address(reconcile_find(
                                               machine->ctx, KIND_VM_ADDRESS, claimed)))) {
        /* Undefine first, or `virsh start` would let the guest lease the released address. */
        if (machine->cache->info.definition) {
            machine_forget_definition(machine);
            machine_job_start(machine->ctx->task, machine_new_job(machine, POWER_UNDEFINE));
            return;
        }
        text_set(&machine->status->reserved_address, NULL);
    }
    text_set(&machine->status->virtual_machine_ip_address_name,
             machine->named_address ? name : NULL);
}

static gboolean claim_nat_address(MachineContext *machine)
{
    ReconcileContext *ctx = machine->ctx;
    if (!subnet_is_known(nat_subnet(ctx->host))) {
        nat_report_wait(ctx->host, machine->vm);
        machine_set_blocker(machine, NULL);
        return FALSE;
    }
    if (machine->named_address) {
        text_set(&machine->status->reserved_address, machine->named_address->status.address);
        return TRUE;
    }
    if (subnet_has_guest(nat_subnet(ctx->host), machine->status->reserved_address))
        return TRUE;

    g_autofree char *address = address_find_free(ctx->host);
    text_set(&machine->status->reserved_address, address);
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
    if (!machine->status->mac_address &&
        !relations_is_taken(machine->ctx->runtime->relations, target, NULL))
        text_set(&machine->status->mac_address, mac);
}

gboolean machine_claim_address(MachineContext *machine)
{
    ReconcileContext *ctx = machine->ctx;
    if (ctx->runtime->config->bridge)
        text_set(&machine->status->reserved_address, NULL);
    else if (!claim_nat_address(machine))
        return FALSE;

    /* The MAC derived from the address may be taken: a VM keeps its MAC if its address changes. */
    guint32 address;
    if (address_parse(machine->status->reserved_address, &address))
        claim_mac(machine, address_mac(address, store_id(ctx->runtime->store)));
    while (!machine->status->mac_address)
        claim_mac(machine, address_mac(g_random_int(), object_uid(ctx->object)));
    return TRUE;
}
