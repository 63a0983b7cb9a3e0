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
static gboolean check_size(MachineContext *machine, const VmClass *class)
{
    const Vm *vm = machine->vm;
    g_autofree char *mismatch = sizing_mismatch(vm, class);
    g_autoptr(json_t) size =
        json_pack("[s, o, o, s?, s?]", object_name(class), typed_to_json(&vm->spec.cpu),
                  typed_to_json(&vm->spec.memory), object_annotation(vm, DEDICATED_ANNOTATION),
                  object_annotation(vm, HUGEPAGES_ANNOTATION));
    g_autofree char *digest = json_digest(size);
    condition_set(machine->vm, "SizingPolicyMatched", !mismatch,
                  mismatch ? "SizingPolicyNotMatched" : "SizingPolicyMatched", mismatch);
    if (!mismatch)
        text_set(&machine->status->accepted_size, digest);
    if (g_strcmp0(machine->status->accepted_size, digest) == 0)
        return TRUE;

    status_report(machine->vm, REASON_SIZING_POLICY_NOT_MATCHED,
                  "Change the size, or the class's sizingPolicies.", "%s", mismatch);
    machine_set_blocker(machine, NULL);
    return FALSE;
}

void machine_find_class(MachineContext *machine)
{
    const char *name = sizing_class_name(machine->vm);
    const VmClass *class = as_vm_class(reconcile_find(machine->ctx, KIND_VM_CLASS, name));
    if (!condition_is_true(class, "Ready") ||
        (object_is_deleting(class) && !vm_is_provisioned(machine->vm))) {
        reconcile_wait_for(machine->ctx, REASON_VIRTUAL_MACHINE_CLASS_NOT_READY, KIND_VM_CLASS,
                           name);
        machine_set_blocker(machine, "VirtualMachineClassReady");
        return;
    }
    condition_set(machine->vm, "VirtualMachineClassReady", TRUE, "VirtualMachineClassReady", NULL);
    machine->vm_class = class;
    machine->has_allowed_size = check_size(machine, class);
}

/* Like a Pod, a VM keeps its priority when its PriorityClass is deleted. */
void machine_find_priority(MachineContext *machine)
{
    const char *name = machine->vm->spec.priority_class_name;
    const PriorityClass *class =
        text_is_empty(name)
            ? priority_class_default(machine->ctx->runtime->store)
            : as_priority_class(reconcile_find(machine->ctx, KIND_PRIORITY_CLASS, name));
    if (class || text_is_empty(name)) {
        optional_set(machine->status, priority, OR_EMPTY(class)->value);
        text_set(&machine->status->priority_class_name, object_name(class));
        machine->status->preemption_policy = OR_EMPTY(class)->preemption_policy;
    } else if (g_strcmp0(machine->status->priority_class_name, name) != 0) {
        reconcile_wait_for(machine->ctx, REASON_PRIORITY_CLASS_NOT_FOUND, KIND_PRIORITY_CLASS,
                           name);
        machine_set_blocker(machine, NULL);
    }
}

static gboolean toleration_has_expired(MachineContext *machine, gint64 toleration_s)
{
    Run *run = &machine->status->run;
    if (!typed_is_set(run) || toleration_s == TOLERATED_FOREVER) {
        text_set(&run->tainted_at, NULL);
        return FALSE;
    }
    if (!run->tainted_at)
        text_take(&run->tainted_at, clock_format(clock_now_s()));

    gint64 left_s = clock_parse(run->tainted_at) + toleration_s - clock_now_s();
    if (left_s > 0)
        task_requeue_after(machine->ctx->task, left_s);
    return left_s <= 0;
}

static void check_host_shutdown(MachineContext *machine)
{
    if (!shutdown_is_in_progress(machine->ctx->host) ||
        !(machine_is_active(machine) || machine_wants_on(machine)))
        return;
    status_report(machine->vm, REASON_HOST_SHUTDOWN, SHUTDOWN_TIP, "the host is shutting down");
    machine_set_eviction(machine);
}

void machine_check_placement(MachineContext *machine)
{
    check_host_shutdown(machine);
    const Vm *vm = as_vm(machine->ctx->stored);
    const Host *host = store_host(machine->ctx->runtime->store);
    const VmClass *class =
        as_vm_class(reconcile_find(machine->ctx, KIND_VM_CLASS, sizing_class_name(vm)));
    /* Do not evict while the class is missing, because it may tolerate the taint. */
    gboolean evicted =
        class && toleration_has_expired(machine, placement_toleration_s(host, vm, class));
    g_autofree char *blocker = placement_blocker(host, vm, class, !vm_is_provisioned(machine->vm));
    if (!blocker)
        return;

    g_autofree char *tip =
        g_strdup_printf("Change its selector or tolerations, or the labels and taints of host/%s.",
                        object_name(host));
    status_report(machine->vm, REASON_UNSCHEDULABLE, tip, "%s", blocker);
    if (evicted)
        machine_set_eviction(machine);
    else
        machine_set_blocker(machine, NULL);
}
