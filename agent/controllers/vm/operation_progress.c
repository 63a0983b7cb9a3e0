#include "agent/controllers/vm/operation_progress.h"

#include "agent/controllers/vm/files.h"
#include "agent/controllers/vm/operation.h"
#include "agent/runtime/events.h"

static void accept_operation(Machine *machine, const Operation *operation)
{
    OperationType type = operation->spec.type;
    gboolean allowed = power_allows(machine->vm->spec.run_policy, operation_power_override(type));
    if (allowed && type == OPERATION_TYPE_RESTART && !machine_may_be_stopped(machine)) {
        if (machine->needs_file_check)
            return;
        allowed = FALSE;
    }
    typed_set(&machine->status->operation, &(AcceptedOperation){
                                               .name = object_name(operation),
                                               .sequence = operation->status.sequence,
                                               .type = type,
                                               .force = operation->spec.force,
                                               .phase = allowed ? PHASE_IN_PROGRESS : PHASE_FAILED,
                                           });
    if (!allowed)
        return;

    g_autofree char *reason = g_strconcat(operation_type_name(type), "Requested", NULL);
    g_autofree char *cause = g_strdup_printf("the operation %s asks for a %s",
                                             object_name(operation), operation_type_name(type));
    events_record(machine->ctx->runtime, machine->vm, FALSE, reason, cause);
    machine_set_power_override(machine, operation_power_override(type));
    machine_reset_failures(machine);
    if (type == OPERATION_TYPE_RESTART && typed_is_set(&machine->status->run))
        machine_request_restart(machine, cause);
}

static Phase operation_phase(const Machine *machine, OperationType type)
{
    DomainState state = machine->cache->info.state;
    gboolean is_off = !machine_is_active(machine);
    if (machine_is_stopping(machine))
        return PHASE_IN_PROGRESS;
    if (operation_power_override(type) == POWER_OVERRIDE_STOPPED)
        return is_off ? PHASE_COMPLETED
               : power_wants_off(machine->vm->spec.run_policy, machine_power_override(machine))
                   ? PHASE_IN_PROGRESS
                   : PHASE_FAILED;
    if (state == DOMAIN_RUNNING || state == DOMAIN_PAUSED)
        return PHASE_COMPLETED;
    return is_off && !machine_wants_on(machine) ? PHASE_FAILED : PHASE_IN_PROGRESS;
}

void machine_sync_operation(Machine *machine, gboolean is_fresh)
{
    AcceptedOperation *accepted = &machine->status->operation;
    const Operation *newest = operation_find_newest(machine->ctx->runtime, machine->vm);
    if (newest && newest->status.sequence > accepted->sequence && is_fresh &&
        !object_is_paused(machine->vm))
        accept_operation(machine, newest);
    if (accepted->phase == PHASE_IN_PROGRESS)
        accepted->phase = operation_phase(machine, accepted->type);
}

gboolean machine_is_forced(const Machine *machine)
{
    return machine->status->operation.phase == PHASE_IN_PROGRESS &&
           machine->status->operation.force;
}
