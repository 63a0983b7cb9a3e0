#include "agent/controllers/network/address.h"

#include "agent/host/nat.h"
#include "base/text.h"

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
static const char *static_ip(const json_t *object)
{
    return text_or_null(json_text_at(object, "spec.staticIP"));
}

static gboolean has_link(const Agent *agent, guint32 number, unsigned types)
{
    g_autofree char *address = address_format(number);
    g_autofree char *target = address_target(address);
    g_autoptr(GPtrArray) sources = relations_sources(agent->relations, target, types);
    return sources->len > 0;
}

char *address_find_free(const Agent *agent)
{
    Subnet subnet = nat_subnet(agent);
    for (guint32 each = subnet_first_guest(subnet); each <= subnet_last_guest(subnet); each++)
        if (!has_link(agent, each, LINK_HOLDS | LINK_FOLLOWS))
            return address_format(each);
    return NULL;
}

unsigned address_count_held(const Agent *agent)
{
    Subnet subnet = nat_subnet(agent);
    unsigned count = 0;
    for (guint32 each = subnet_first_guest(subnet); each <= subnet_last_guest(subnet); each++)
        count += has_link(agent, each, LINK_HOLDS) ? 1 : 0;
    return count;
}

void address_report_none_free(ReconcileContext *ctx)
{
    status_report(
        ctx->status, "Pending", "NoFreeAddress",
        "Widen the subnet in the agent's configuration, or release an address that is not in use.",
        "every address of the NAT network is taken");
    task_requeue_after(ctx->task, FREE_ADDRESS_POLL_S);
}

json_t *address_find_holder(const Agent *agent, const char *address, KindId kind,
                            const json_t *except)
{
    g_autofree char *target = address_target(address);
    g_autoptr(GPtrArray) holders = list_holders(agent, target);
    for (guint i = 0; i < holders->len; i++)
        if (object_kind(holders->pdata[i])->id == kind && holders->pdata[i] != except)
            return holders->pdata[i];
    return NULL;
}

void address_admit_name(const Agent *agent, const json_t *before, const json_t *after,
                        Problems *problems)
{
    const char *name = address_name_in(after), *bridge = agent->config->bridge;
    if (bridge && name && g_strcmp0(name, address_name_in(before)) != 0)
        problems_add(problems, SEVERITY_UNSUPPORTED, "spec." ADDRESS_NAME,
                     ON_A_BRIDGE "; " ON_A_BRIDGE_TIP, bridge);
}

void address_compare(const Agent *agent, const json_t *vm, SettingsChange *change)
{
    const char *name = address_name_in(vm), *claimed = json_text_at(vm, "status." ADDRESS_NAME);
    if (g_strcmp0(name, claimed) == 0)
        return;
    json_t *named =
        name ? store_find(agent->store, KIND_VM_ADDRESS, object_namespace(vm), name) : NULL;
    const char *address =
        static_ip(named) ? static_ip(named) : json_text_at(named, "status.address");
    if (address && json_text_is(vm, "status.reservedAddress", address))
        return;
    g_autoptr(json_t) had = json_string(claimed);
    g_autoptr(json_t) wanted = json_string(name);
    settings_change_add_restart(change, ADDRESS_NAME, had, wanted);
}

static void link_address(const json_t *object, Links *links)
{
    const char *held = json_text_at(object, "status.address");
    const char *holder = json_text_at(object, "status.waitsOn");
    if (held)
        links_add(links, LINK_HOLDS, address_target(held));
    if (static_ip(object))
        links_add(links, LINK_FOLLOWS, address_target(static_ip(object)));
    if (holder)
        links_add(links, LINK_FOLLOWS, g_strdup(holder));
}

static void admit_address(const Agent *agent, const json_t *before, const json_t *after,
                          Problems *problems)
{
    if (json_same_at(before, after, "spec"))
        return;
    const char *wanted = static_ip(after), *held = json_text_at(before, "status.address");
    g_autofree char *blocker =
        wanted ? subnet_guest_blocker(nat_expected_subnet(agent), wanted) : NULL;
    if (agent->config->bridge)
        problems_add(problems, SEVERITY_UNSUPPORTED, "spec", ON_A_BRIDGE "; " ON_A_BRIDGE_TIP,
                     agent->config->bridge);
    else if (blocker)
        problems_add(problems, SEVERITY_ERROR, "spec.staticIP", "%s", blocker);
    else if (wanted && held && !g_str_equal(wanted, held))
        problems_add(problems, SEVERITY_ERROR, "spec.staticIP",
                     "cannot be changed once the object holds %s; create a new object instead",
                     held);
}

static gboolean bind_any(ReconcileContext *ctx)
{
    g_autofree char *address = address_find_free(ctx->agent);
    json_put_text(ctx->status, "address", address);
    if (!address)
        address_report_none_free(ctx);
    return address != NULL;
}

static gboolean is_named_by(const json_t *object, const json_t *vm)
{
    return json_same_at(object, vm, "metadata.namespace") &&
           g_strcmp0(address_name_in(vm), object_name(object)) == 0;
}

/* A VM that names the object may already hold the address, which the object then preserves for the
 * VM's replacement. */
static gboolean bind_static(ReconcileContext *ctx, const char *wanted)
{
    g_autofree char *blocker = subnet_guest_blocker(nat_subnet(ctx->agent), wanted);
    if (blocker) {
        status_report(ctx->status, "Pending", "AddressOutOfRange",
                      "Edit spec.staticIP, or the subnet in the agent's configuration.", "%s",
                      blocker);
        return FALSE;
    }
    json_t *other_object = address_find_holder(ctx->agent, wanted, KIND_VM_ADDRESS, ctx->object);
    json_t *holder =
        other_object ? other_object : address_find_holder(ctx->agent, wanted, KIND_VM, NULL);
    if (!holder || (!other_object && is_named_by(ctx->object, holder))) {
        json_put_text(ctx->status, "address", wanted);
        return TRUE;
    }

    g_autofree char *key = object_key(holder);
    g_autofree char *arguments = object_arguments(holder);
    json_put_text(ctx->status, "waitsOn", key);
    status_report(ctx->status, "Pending", "AddressInUse",
                  !other_object && json_same_at(ctx->object, holder, "metadata.namespace")
                      ? "Choose another address, or name this object in that VM's "
                        "spec." ADDRESS_NAME "."
                      : "Choose another address, or give its holder another one.",
                  "%s belongs to %s", wanted, arguments);
    return FALSE;
}

/* Returns FALSE on failure, with the cause in the status summary. */
static gboolean bind_address(ReconcileContext *ctx)
{
    const Config *config = ctx->agent->config;
    const char *wanted = static_ip(ctx->object);
    if (config->bridge) {
        status_report(ctx->status, "Pending", "NoNATNetwork",
                      "Delete this object, and " ON_A_BRIDGE_TIP ".", ON_A_BRIDGE, config->bridge);
        return FALSE;
    }
    if (subnet_has_guest(nat_subnet(ctx->agent), json_text_at(ctx->status, "address")))
        return TRUE;
    if (object_is_paused(ctx->object)) {
        reconcile_report_paused(ctx);
        return FALSE;
    }
    if (!subnet_is_known(nat_subnet(ctx->agent))) {
        nat_report_wait(ctx->agent, ctx->status);
        return FALSE;
    }
    json_put(ctx->status, "address", NULL);
    return wanted ? bind_static(ctx, wanted) : bind_any(ctx);
}

static void reconcile_address(ReconcileContext *ctx)
{
    g_autoptr(GPtrArray) users = list_holders(ctx->agent, ctx->task->key);
    const char *user = users->len ? object_name(users->pdata[0]) : NULL;
    json_put(ctx->status, "waitsOn", NULL);
    json_put_text(ctx->status, "virtualMachineName", user);

    gboolean is_bound = bind_address(ctx);
    const char *address = json_text_at(ctx->status, "address");
    if (is_bound && user)
        status_report(ctx->status, "Attached", "Attached", NULL, "virtualmachine/%s has %s", user,
                      address);
    else if (is_bound)
        status_report(ctx->status, "Bound", "Bound", NULL,
                      "%s is held for a VM that names this object", address);
    condition_set_from_summary(ctx->status, "Bound", is_bound);
    condition_set_from_summary(ctx->status, "Attached", is_bound && user);
    condition_set_from_summary(ctx->status, "Ready", is_bound);
}

const Reconciler address_reconciler = {
    .link = link_address,
    .admit = admit_address,
    .reconcile = reconcile_address,
};
