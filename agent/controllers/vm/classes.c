/* Checks a VM's size, priority and placement against its classes and the Host. */
#include "agent/controllers/classes/priority_class.h"
#include "agent/controllers/vm/context.h"
#include "agent/host/placement.h"
#include "agent/host/shutdown.h"
#include "base/clock.h"
#include "base/text.h"
#include "model/node_match.h"
#include "model/sizing.h"

/* An edit of the class must not stop a VM from starting again with a size that was accepted. */
static gboolean check_size(MachineContext *machine, const json_t *class)
{
    json_t *vm = machine->ctx->object;
    g_autofree char *mismatch = sizing_mismatch(vm, class);
    g_autoptr(json_t) size =
        json_pack("[s, O, O, s?, s?]", object_name(class), json_at(vm, "spec.cpu"),
                  json_at(vm, "spec.memory"), object_annotation(vm, DEDICATED_ANNOTATION),
                  object_annotation(vm, HUGEPAGES_ANNOTATION));
    g_autofree char *digest = json_digest(size);
    condition_set(machine->status, "SizingPolicyMatched", !mismatch,
                  mismatch ? "SizingPolicyNotMatched" : "SizingPolicyMatched", mismatch);
    if (!mismatch)
        json_put_text(machine->status, "acceptedSize", digest);
    if (json_text_is(machine->status, "acceptedSize", digest))
        return TRUE;

    status_report(machine->status, "Pending", "SizingPolicyNotMatched",
                  "Change the size, or the class's sizingPolicies.", "%s", mismatch);
    machine_set_blocker(machine, NULL);
    return FALSE;
}

void machine_find_class(MachineContext *machine)
{
    const char *name = sizing_class_name(machine->ctx->object);
    json_t *class = reconcile_find(machine->ctx, KIND_VM_CLASS, name);
    if (!condition_is_true(json_at(class, "status"), "Ready") ||
        (object_is_deleting(class) && !json_at(machine->status, "macAddress"))) {
        reconcile_wait_for(machine->ctx, "VirtualMachineClassNotReady", KIND_VM_CLASS, name);
        machine_set_blocker(machine, "VirtualMachineClassReady");
        return;
    }
    condition_set(machine->status, "VirtualMachineClassReady", TRUE, "VirtualMachineClassReady",
                  NULL);
    machine->vm_class = class;
    machine->has_allowed_size = check_size(machine, class);
}

/* Like a Pod, a VM keeps its priority when its PriorityClass is deleted. */
void machine_find_priority(MachineContext *machine)
{
    const char *name = json_text_at(machine->ctx->object, "spec.priorityClassName");
    json_t *class = text_is_empty(name) ? priority_class_default(machine->ctx->agent->store)
                                        : reconcile_find(machine->ctx, KIND_PRIORITY_CLASS, name);
    if (class || text_is_empty(name)) {
        json_put(machine->status, "priority", json_integer(json_integer_at(class, "value")));
        json_put_text(machine->status, "priorityClassName", object_name(class));
        json_put_text(machine->status, "preemptionPolicy", json_text_at(class, "preemptionPolicy"));
    } else if (!json_text_is(machine->status, "priorityClassName", name)) {
        reconcile_wait_for(machine->ctx, "PriorityClassNotFound", KIND_PRIORITY_CLASS, name);
        machine_set_blocker(machine, NULL);
    }
}

static gboolean toleration_has_expired(MachineContext *machine, gint64 toleration_s)
{
    json_t *run = json_at(machine->status, "run");
    if (!run || toleration_s == TOLERATED_FOREVER) {
        json_put(run, "taintedAt", NULL);
        return FALSE;
    }
    g_autofree char *now = clock_format(clock_now_s());
    if (!json_at(run, "taintedAt"))
        json_put_text(run, "taintedAt", now);

    gint64 left_s = clock_parse(json_text_at(run, "taintedAt")) + toleration_s - clock_now_s();
    if (left_s > 0)
        task_requeue_after(machine->ctx->task, left_s);
    return left_s <= 0;
}

static void check_host_shutdown(MachineContext *machine)
{
    if (!shutdown_is_in_progress(machine->ctx->agent) ||
        !(machine_is_active(machine) || machine_wants_on(machine)))
        return;
    status_report(machine->status, "Pending", "HostShutdown", SHUTDOWN_TIP,
                  "the host is shutting down");
    machine_set_eviction(machine);
}

void machine_check_placement(MachineContext *machine)
{
    check_host_shutdown(machine);
    json_t *vm = machine->ctx->object, *host = store_host(machine->ctx->agent->store);
    json_t *class = reconcile_find(machine->ctx, KIND_VM_CLASS, sizing_class_name(vm));
    /* Do not evict while the class is missing, because it may tolerate the taint. */
    gboolean evicted =
        class && toleration_has_expired(machine, placement_toleration_s(host, vm, class));
    g_autofree char *blocker =
        placement_blocker(host, vm, class, !json_at(machine->status, "macAddress"));
    if (!blocker)
        return;

    g_autofree char *tip =
        g_strdup_printf("Change its selector or tolerations, or the labels and taints of host/%s.",
                        object_name(host));
    status_report(machine->status, "Pending", "Unschedulable", tip, "%s", blocker);
    if (evicted)
        machine_set_eviction(machine);
    else
        machine_set_blocker(machine, NULL);
}
