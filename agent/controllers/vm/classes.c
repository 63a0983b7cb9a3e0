#include "agent/controllers/vm/classes.h"

#include "agent/controllers/classes/priority_class.h"
#include "agent/host/placement.h"
#include "agent/host/shutdown.h"
#include "base/clock.h"
#include "base/text.h"
#include "model/node_match.h"
#include "model/sizing.h"

#define CLASS_CONDITION "VirtualMachineClassReady"

/* An edit of the class must not stop a VM from starting again with a size that was accepted. */
static Blocker *check_size(Machine *machine, const VmClass *class)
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
        return NULL;
    return blocker_new(REASON_SIZING_POLICY_NOT_MATCHED,
                       "Change the size, or the class's sizingPolicies.", "%s", mismatch);
}

Blocker *machine_resolve_class(Machine *machine, ClassMatch *match)
{
    const char *name = sizing_class_name(machine->vm);
    const VmClass *class = as_vm_class(reconcile_find(machine->ctx, KIND_VM_CLASS, name));
    *match = (ClassMatch){ 0 };
    if (!condition_is_true(class, "Ready") ||
        (object_is_deleting(class) && !vm_is_provisioned(machine->vm)))
        return blocker_set_condition(machine->vm, CLASS_CONDITION,
                                     reconcile_blocker_for(machine->ctx,
                                                           REASON_VIRTUAL_MACHINE_CLASS_NOT_READY,
                                                           KIND_VM_CLASS, name));
    blocker_set_condition(machine->vm, CLASS_CONDITION, NULL);
    Blocker *blocker = check_size(machine, class);
    *match = (ClassMatch){ class, !blocker };
    return blocker;
}

/* Like a Pod, a VM keeps its priority when its PriorityClass is deleted. */
Blocker *machine_resolve_priority(Machine *machine)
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
        return reconcile_blocker_for(machine->ctx, REASON_PRIORITY_CLASS_NOT_FOUND,
                                     KIND_PRIORITY_CLASS, name);
    }
    return NULL;
}

static gboolean toleration_has_expired(Machine *machine, gint64 toleration_s)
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

Blocker *machine_check_host_shutdown(const Machine *machine)
{
    if (!shutdown_is_in_progress(machine->ctx->host) ||
        !(machine_is_active(machine) || machine_wants_on(machine)))
        return NULL;
    return blocker_new(REASON_HOST_SHUTDOWN, SHUTDOWN_TIP, "the host is shutting down");
}

Blocker *machine_check_placement(Machine *machine, gboolean *evicts)
{
    const Vm *vm = as_vm(machine->ctx->stored);
    const Host *host = store_host(machine->ctx->runtime->store);
    const VmClass *class =
        as_vm_class(reconcile_find(machine->ctx, KIND_VM_CLASS, sizing_class_name(vm)));
    /* Do not evict while the class is missing, because it may tolerate the taint. */
    *evicts = class && toleration_has_expired(machine, placement_toleration_s(host, vm, class));
    g_autofree char *cause = placement_blocker(host, vm, class, !vm_is_provisioned(machine->vm));
    if (!cause)
        return NULL;

    g_autofree char *tip =
        g_strdup_printf("Change its selector or tolerations, or the labels and taints of host/%s.",
                        object_name(host));
    return blocker_new(REASON_UNSCHEDULABLE, tip, "%s", cause);
}
