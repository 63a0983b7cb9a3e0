#include "agent/controllers/network/address.h"

#include "agent/host/nat.h"
#include "base/text.h"

#define NAME_FIELD "virtualMachineIPAddressName"
#define ON_A_BRIDGE "guests are on the bridge %s, where the agent gives out no addresses"
#define ON_A_BRIDGE_TIP "reserve one for the VM's MAC in that network's DHCP server"

enum {
    FREE_ADDRESS_POLL_S = 5,
};

char *address_target(const char *address)
{
    return g_strconcat("address/", address, NULL);
}

/* Clients send an empty string for an unset field. */
static const char *static_ip(const VmAddress *object)
{
    return text_or_null(object->spec.static_ip);
}

static gboolean has_link(const Runtime *runtime, guint32 number, unsigned types)
{
    g_autofree char *address = address_format(number);
    g_autofree char *target = address_target(address);
    g_autoptr(GPtrArray) sources = relations_sources(runtime->relations, target, types);
    return sources->len > 0;
}

char *address_find_free(const HostState *host)
{
    Subnet subnet = nat_subnet(host);
    for (guint32 each = subnet_first_guest(subnet); each <= subnet_last_guest(subnet); each++)
        if (!has_link(host->runtime, each, LINK_HOLDS | LINK_FOLLOWS))
            return address_format(each);
    return NULL;
}

unsigned address_count_held(const HostState *host)
{
    Subnet subnet = nat_subnet(host);
    unsigned count = 0;
    for (guint32 each = subnet_first_guest(subnet); each <= subnet_last_guest(subnet); each++)
        count += has_link(host->runtime, each, LINK_HOLDS) ? 1 : 0;
    return count;
}

Blocker *address_await_free(Task *task)
{
    task_requeue_after(task, FREE_ADDRESS_POLL_S);
    return blocker_new(
        REASON_NO_FREE_ADDRESS,
        "Widen the subnet in the agent's configuration, or release an address that is not in use.",
        "every address of the NAT network is taken");
}

const Object *address_find_holder(const Runtime *runtime, const char *address, KindId kind,
                                  AnyObject except)
{
    g_autofree char *target = address_target(address);
    g_autoptr(GPtrArray) holders = list_holders(runtime, target);
    for (guint i = 0; i < holders->len; i++)
        if (object_kind(holders->pdata[i])->id == kind && holders->pdata[i] != except.object)
            return holders->pdata[i];
    return NULL;
}

void address_admit_name(const Runtime *runtime, AnyObject before, AnyObject after,
                        Problems *problems)
{
    const char *name = address_name_in(after), *bridge = runtime->config->bridge;
    if (bridge && name && g_strcmp0(name, address_name_in(before)) != 0)
        problems_add(problems, SEVERITY_UNSUPPORTED, "spec." NAME_FIELD,
                     ON_A_BRIDGE "; " ON_A_BRIDGE_TIP, bridge);
}

void address_compare(const Runtime *runtime, const Vm *vm, SettingsChange *change)
{
    const char *name = address_name_in(vm), *claimed = vm->status.virtual_machine_ip_address_name;
    if (g_strcmp0(name, claimed) == 0)
        return;
    const Object *found =
        name ? store_find(runtime->store, KIND_VM_ADDRESS, object_namespace(vm), name) : NULL;
    const VmAddress *named = OR_EMPTY(as_vm_address(found));
    const char *address = static_ip(named) ? static_ip(named) : named->status.address;
    if (address && g_strcmp0(vm->status.reserved_address, address) == 0)
        return;
    g_autoptr(json_t) had = json_string(claimed);
    g_autoptr(json_t) wanted = json_string(name);
    settings_change_add_restart(change, NAME_FIELD, had, wanted);
}

static void link_address(const VmAddress *object, Links *links)
{
    const char *held = object->status.address;
    const char *holder = object->status.waits_on;
    if (held)
        links_add(links, LINK_HOLDS, address_target(held));
    if (static_ip(object))
        links_add(links, LINK_FOLLOWS, address_target(static_ip(object)));
    if (holder)
        links_add(links, LINK_FOLLOWS, g_strdup(holder));
}

static void admit_address(const AdmissionContext *ctx, const VmAddress *before,
                          const VmAddress *after, Problems *problems)
{
    if (before && typed_equal(&before->spec, &after->spec))
        return;
    const char *wanted = static_ip(after), *held = OR_EMPTY(before)->status.address;
    g_autofree char *blocker =
        wanted ? subnet_guest_blocker(nat_expected_subnet(ctx->host), wanted) : NULL;
    if (ctx->runtime->config->bridge)
        problems_add(problems, SEVERITY_UNSUPPORTED, "spec", ON_A_BRIDGE "; " ON_A_BRIDGE_TIP,
                     ctx->runtime->config->bridge);
    else if (blocker)
        problems_add(problems, SEVERITY_ERROR, "spec.staticIP", "%s", blocker);
    else if (wanted && held && !g_str_equal(wanted, held))
        problems_add(problems, SEVERITY_ERROR, "spec.staticIP",
                     "cannot be changed once the object holds %s; create a new object instead",
                     held);
}

static gboolean bind_any(ReconcileContext *ctx)
{
    g_autofree char *address = address_find_free(ctx->host);
    text_set(&ctx->address->status.address, address);
    if (!address)
        blocker_report(ctx->object, address_await_free(ctx->task));
    return address != NULL;
}

/* A VM that names the object may already hold the address, which the object then preserves for the
 * VM's replacement. */
static gboolean bind_static(ReconcileContext *ctx, const char *wanted)
{
    g_autofree char *blocker = subnet_guest_blocker(nat_subnet(ctx->host), wanted);
    if (blocker) {
        status_report(ctx->object, REASON_ADDRESS_OUT_OF_RANGE,
                      "Edit spec.staticIP, or the subnet in the agent's configuration.", "%s",
                      blocker);
        return FALSE;
    }
    const Object *other_object =
        address_find_holder(ctx->runtime, wanted, KIND_VM_ADDRESS, ctx->stored);
    const Object *holder =
        other_object ? other_object : address_find_holder(ctx->runtime, wanted, KIND_VM, NULL);
    gboolean holder_can_name_it =
        holder && !other_object &&
        g_strcmp0(object_namespace(holder), object_namespace(ctx->object)) == 0;
    if (!holder ||
        (holder_can_name_it && g_strcmp0(address_name_in(holder), object_name(ctx->object)) == 0)) {
        text_set(&ctx->address->status.address, wanted);
        return TRUE;
    }

    g_autofree char *key = object_key(holder);
    g_autofree char *arguments = object_arguments(holder);
    text_set(&ctx->address->status.waits_on, key);
    status_report(ctx->object, REASON_ADDRESS_IN_USE,
                  holder_can_name_it ? "Choose another address, or name this object in that VM's "
                                       "spec." NAME_FIELD "."
                                     : "Choose another address, or give its holder another one.",
                  "%s belongs to %s", wanted, arguments);
    return FALSE;
}

/* Returns FALSE on failure, with the cause in the status summary. */
static gboolean bind_address(ReconcileContext *ctx)
{
    const Config *config = ctx->runtime->config;
    const char *wanted = static_ip(ctx->address);
    if (config->bridge) {
        status_report(ctx->object, REASON_NO_NAT_NETWORK,
                      "Delete this object, and " ON_A_BRIDGE_TIP ".", ON_A_BRIDGE, config->bridge);
        return FALSE;
    }
    if (subnet_has_guest(nat_subnet(ctx->host), ctx->address->status.address))
        return TRUE;
    if (object_is_paused(ctx->object)) {
        reconcile_report_paused(ctx);
        return FALSE;
    }
    if (!subnet_is_known(nat_subnet(ctx->host))) {
        blocker_report(ctx->object, nat_blocker(ctx->host));
        return FALSE;
    }
    text_set(&ctx->address->status.address, NULL);
    return wanted ? bind_static(ctx, wanted) : bind_any(ctx);
}

static void reconcile_address(ReconcileContext *ctx)
{
    g_autoptr(GPtrArray) users = list_holders(ctx->runtime, ctx->task->key);
    const char *user = users->len ? object_name(users->pdata[0]) : NULL;
    text_set(&ctx->address->status.waits_on, NULL);
    text_set(&ctx->address->status.virtual_machine_name, user);

    gboolean is_bound = bind_address(ctx);
    const char *address = ctx->address->status.address;
    if (is_bound && user)
        status_report(ctx->object, REASON_ATTACHED, NULL, "virtualmachine/%s has %s", user,
                      address);
    else if (is_bound)
        status_report(ctx->object, REASON_BOUND, NULL, "%s is held for a VM that names this object",
                      address);
    condition_set_from_summary(ctx->object, "Bound", is_bound);
    condition_set_from_summary(ctx->object, "Attached", is_bound && user);
    condition_set_from_summary(ctx->object, "Ready", is_bound);
}

const Reconciler address_reconciler = {
    .link = link_address,
    .admit = admit_address,
    .reconcile = reconcile_address,
};
