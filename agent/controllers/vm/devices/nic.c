#include "agent/controllers/vm/devices/nic.h"

#include "agent/controllers/network/address.h"
#include "agent/host/hypervisor.h"
#include "base/text.h"

#define CONDITION "VirtualMachineIPAddressReady"

enum {
    ADDRESS_POLL_S = 5,
};

typedef struct {
    const VmAddress *named_address; /* The one that the spec names, if it is usable. */
} NicState;

typedef struct {
    const Network *network;
    char *mac;
    char *address; /* NULL on a bridge. */
} Reservation;

char *nic_device_mac_target(const char *mac)
{
    return g_strconcat("mac/", mac, NULL);
}

static void link_nics(const Vm *vm, Links *links)
{
    const VmStatus *status = &vm->status;
    if (status->mac_address)
        links_add(links, LINK_HOLDS, nic_device_mac_target(status->mac_address));
    if (status->reserved_address)
        links_add(links, LINK_HOLDS, address_target(status->reserved_address));
    if (status->virtual_machine_ip_address_name)
        links_add(links, LINK_HOLDS,
                  object_key_for(KIND_VM_ADDRESS, object_namespace(vm),
                                 status->virtual_machine_ip_address_name));
}

static const Object *find_other_user(const Device *device, const VmAddress *named)
{
    ReconcileContext *ctx = device->ctx;
    g_autofree char *key = object_key(named);
    const Object *user = first_holder(ctx->runtime, key);
    if (user && user != ctx->stored)
        return user;
    /* A VM that already had the address may claim the object later, or never. */
    const Object *holder =
        address_find_holder(ctx->runtime, named->status.address, KIND_VM, ctx->stored);
    if (holder)
        task_requeue_after(ctx->task, ADDRESS_POLL_S);
    return holder;
}

static Blocker *check_named_address(const Device *device, const VmAddress *named, const char *name)
{
    ReconcileContext *ctx = device->ctx;
    /* The agent may have restarted with another network, and not yet reconciled the object. */
    if (ctx->runtime->config->bridge || !named ||
        !subnet_has_guest(nat_subnet(ctx->host), named->status.address) ||
        (object_is_deleting(named) &&
         g_strcmp0(device->status->virtual_machine_ip_address_name, name) != 0))
        return reconcile_blocker_for(ctx, REASON_VIRTUAL_MACHINE_IP_ADDRESS_NOT_READY,
                                     KIND_VM_ADDRESS, name);
    const Object *other = find_other_user(device, named);
    if (!other)
        return NULL;
    g_autofree char *label = object_label(named);
    return blocker_new(REASON_ADDRESS_IN_USE,
                       "Remove the address from that VM, or name another address.",
                       "%s belongs to virtualmachine/%s", label, object_name(other));
}

static Blocker *resolve(Device *device)
{
    const char *name = address_name_in(device->vm);
    if (!name) {
        condition_remove(device->vm, CONDITION);
        return NULL;
    }
    const VmAddress *named = as_vm_address(reconcile_find(device->ctx, KIND_VM_ADDRESS, name));
    Blocker *blocker = check_named_address(device, named, name);
    ((NicState *)device->state)->named_address = blocker ? NULL : named;
    return blocker_set_condition(device->vm, CONDITION, blocker);
}

static gboolean has_address_of(const Device *device, const VmAddress *named)
{
    const char *address = OR_EMPTY(named)->status.address;
    return address && g_strcmp0(device->status->reserved_address, address) == 0;
}

/* A running VM claims the VirtualMachineIPAddress only if it is already using that address. */
static ClaimFlags claim(Device *device)
{
    const VmAddress *named = ((const NicState *)device->state)->named_address;
    const char *name = address_name_in(device->vm);
    const char *claimed = device->status->virtual_machine_ip_address_name;
    if (g_strcmp0(name, claimed) == 0 || object_is_deleting(device->vm) ||
        (device->is_active && !has_address_of(device, named)))
        return CLAIM_HELD;
    if (claimed && has_address_of(device, as_vm_address(reconcile_find(device->ctx, KIND_VM_ADDRESS,
                                                                       claimed)))) {
        /* Otherwise `virsh start` would let the guest lease the released address. */
        if (device->info->definition)
            return CLAIM_NEEDS_UNDEFINE;
        text_set(&device->status->reserved_address, NULL);
    }
    text_set(&device->status->virtual_machine_ip_address_name, named ? name : NULL);
    return CLAIM_HELD;
}

static Blocker *claim_nat_address(Device *device)
{
    ReconcileContext *ctx = device->ctx;
    const VmAddress *named = ((const NicState *)device->state)->named_address;
    if (!subnet_is_known(nat_subnet(ctx->host)))
        return nat_blocker(ctx->host);
    if (named)
        text_set(&device->status->reserved_address, named->status.address);
    else if (!subnet_has_guest(nat_subnet(ctx->host), device->status->reserved_address))
        text_take(&device->status->reserved_address, address_find_free(ctx->host));
    return device->status->reserved_address ? NULL : address_await_free(ctx->task);
}

static void claim_mac(Device *device, char *candidate)
{
    g_autofree char *mac = candidate;
    g_autofree char *target = nic_device_mac_target(mac);
    if (!device->status->mac_address &&
        !relations_is_taken(device->ctx->runtime->relations, target, NULL))
        text_set(&device->status->mac_address, mac);
}

/* The MAC is claimed at the first start. */
static Blocker *claim_for_start(Device *device)
{
    ReconcileContext *ctx = device->ctx;
    if (ctx->runtime->config->bridge) {
        text_set(&device->status->reserved_address, NULL);
    } else {
        Blocker *blocker = claim_nat_address(device);
        if (blocker)
            return blocker;
    }

    /* The MAC derived from the address may be taken: a VM keeps its MAC if its address changes. */
    guint32 address;
    if (address_parse(device->status->reserved_address, &address))
        claim_mac(device, address_mac(address, store_id(ctx->runtime->store)));
    while (!device->status->mac_address)
        claim_mac(device, address_mac(g_random_int(), object_uid(ctx->object)));
    return NULL;
}

void nic_device_plan(MachinePlan *plan, const Config *config, const Vm *vm)
{
    plan_add_nic(plan, &(PlanNic){ PLAN_MAIN_NIC_ID, vm->status.mac_address, config->bridge,
                                   config->network_name });
}

static void plan_nics(Device *device, MachinePlan *plan)
{
    nic_device_plan(plan, device->ctx->runtime->config, device->vm);
}

static gpointer begin_step(Device *device, PowerStep step G_GNUC_UNUSED)
{
    Reservation *reservation = g_new(Reservation, 1);
    *reservation = (Reservation){ &device->ctx->host->hypervisor->network,
                                  g_strdup(device->status->mac_address),
                                  g_strdup(device->status->reserved_address) };
    return reservation;
}

static gboolean prepare(gpointer data, const DeviceStep *step, GError **error)
{
    const Reservation *reservation = data;
    return !reservation->address ||
           step->driver->reserve_address(step->connection, reservation->network, reservation->mac,
                                         reservation->address, error);
}

static gboolean release(gpointer data, const DeviceStep *step, GError **error)
{
    const Reservation *reservation = data;
    return step->step != POWER_REMOVE ||
           step->driver->release_address(reservation->network, reservation->mac,
                                         reservation->address, error);
}

static void free_step(gpointer data)
{
    Reservation *reservation = data;
    g_free(reservation->mac);
    g_free(reservation->address);
    g_free(reservation);
}

static void check_outgoing(const Vm *vm, MigrationBlockerList *blockers)
{
    const char *address = vm->status.reserved_address;
    if (address || address_name_in(vm))
        blockers_add(blockers, "HostOnlyNetwork",
                     "it would lose its address %s, which is on this host's own NAT network; only "
                     "VMs on a [network] bridge can move",
                     address ? address : address_name_in(vm));
}

static void keep_status(VmStatus *kept, const VmStatus *offered, gboolean live)
{
    text_set(&kept->mac_address, offered->mac_address);
    if (live)
        text_set(&kept->ip_address, offered->ip_address);
}

static void check_address(IncomingVm *incoming, const Vm *other, const char *its,
                          const char *address)
{
    if (!address || !text_equal(its, address) ||
        text_equal(object_uid(other), object_uid(incoming->vm)))
        return;
    g_autofree char *arguments = object_arguments(other);
    blockers_add(incoming->blockers, "AddressTaken", "its %s has the address %s", arguments,
                 address);
}

static void check_incoming(IncomingVm *incoming)
{
    const char *theirs = incoming->offer->bridge, *ours = incoming->runtime->config->bridge;
    if ((theirs || incoming->offer->live) && (!ours || g_strcmp0(theirs, ours) != 0)) {
        blockers_add(incoming->blockers, "Network",
                     "its guests are on %s, and the source's on %s; both need the same [network] "
                     "bridge",
                     ours ? ours : "a NAT network", theirs ? theirs : "a NAT network");
        incoming->has_other_devices = TRUE;
    }

    g_autoptr(GPtrArray) machines = store_list(incoming->runtime->store, KIND_VM, NULL);
    for (guint i = 0; i < machines->len; i++) {
        const Vm *other = machines->pdata[i];
        check_address(incoming, other, other->status.mac_address, incoming->vm->status.mac_address);
        check_address(incoming, other, other->status.ip_address, incoming->vm->status.ip_address);
    }
    nic_device_plan(incoming->plan, incoming->runtime->config, incoming->vm);
}

const DeviceOps nic_device_ops = {
    .state_size = sizeof(NicState),
    .link = link_nics,
    .compare = address_compare,
    .resolve = resolve,
    .claim = claim,
    .claim_for_start = claim_for_start,
    .plan = plan_nics,
    .begin_step = begin_step,
    .prepare = prepare,
    .release = release,
    .free_step = free_step,
    .check_outgoing = check_outgoing,
    .keep_status = keep_status,
    .check_incoming = check_incoming,
};
