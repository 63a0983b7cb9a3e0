/* Carries out a VirtualMachineOperation on its VM, and tracks the progress. */
#include "agent/controllers/vm/context.h"
#include "agent/controllers/vm/operation.h"
#include "agent/runtime/events.h"

static void accept_operation(MachineContext *machine, const json_t *operation)
{
    const char *type = json_text_at(operation, "spec.type");
    gboolean allowed = power_allows(machine_run_policy(machine), operation_power_override(type));
    if (allowed && g_str_equal(type, "Restart") && !machine_may_be_stopped(machine)) {
        if (machine->needs_file_check)
            return;
        allowed = FALSE;
    }
    json_put(machine->status, "operation",
             json_pack("{s:s, s:O, s:s, s:b, s:s}", "name", object_name(operation), "sequence",
                       json_at(operation, "status.sequence"), "type", type, "force",
                       json_is_true(json_at(operation, "spec.force")), "phase",
                       allowed ? "InProgress" : "Failed"));
    if (!allowed)
        return;

    g_autofree char *reason = g_strconcat(type, "Requested", NULL);
    g_autofree char *cause =
        g_strdup_printf("the operation %s asks for a %s", object_name(operation), type);
    events_record(machine->ctx->agent, machine->ctx->object, FALSE, reason, cause);
    machine_set_power_override(machine, operation_power_override(type));
    machine_reset_failures(machine);
    if (g_str_equal(type, "Restart") && json_at(machine->status, "run"))
        machine_request_restart(machine, cause);
}

static const char *operation_phase(const MachineContext *machine, const char *type)
{
    DomainState state = machine->cache->info.state;
    gboolean is_off = !machine_is_active(machine);
    if (machine_is_stopping(machine))
        return "InProgress";
    if (operation_power_override(type) == OVERRIDE_STOPPED)
        return is_off ? "Completed"
               : power_wants_off(machine_run_policy(machine), machine_power_override(machine))
                   ? "InProgress"
                   : "Failed";
    if (state == DOMAIN_RUNNING || state == DOMAIN_PAUSED)
        return "Completed";
    return is_off && !machine_wants_on(machine) ? "Failed" : "InProgress";
}

void machine_sync_operation(MachineContext *machine, gboolean is_fresh)
{
    json_t *newest = operation_find_newest(machine->ctx->agent, machine->ctx->object);
    if (json_integer_at(newest, "status.sequence") >
            json_integer_at(machine->status, "operation.sequence") &&
        is_fresh && !object_is_paused(machine->ctx->object))
        accept_operation(machine, newest);

    json_t *operation = json_at(machine->status, "operation");
    if (json_text_is(operation, "phase", "InProgress"))
        json_put_text(operation, "phase",
                      operation_phase(machine, json_text_at(operation, "type")));
}

gboolean machine_is_forced(const MachineContext *machine)
{
    return json_text_is(machine->status, "operation.phase", "InProgress") &&
           json_is_true(json_at(machine->status, "operation.force"));
}
