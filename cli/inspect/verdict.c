#include "cli/inspect/verdict.h"

#include "api/status.h"
#include "base/clock.h"
#include "cli/inspect/boot.h"
#include "cli/inspect/inspect.h"

#define START_AGENT "Start the agent: systemctl start dvpnode"

enum {
    MAX_BOOT_S = 300,
};

Verdict *verdict_new(Health health, const char *state, const char *message, const char *tip)
{
    return typed_dup(
        &(Verdict){ .health = health, .state = state, .message = message, .tip = tip });
}

void verdict_set_subject(Verdict *verdict, const char *kind, const char *namespace,
                         const char *name)
{
    text_set(&verdict->kind, kind);
    text_set(&verdict->namespace, namespace);
    text_set(&verdict->name, name);
}

/* Returns a verdict for a problem that the VM's status does not report, or NULL. */
static Verdict *verdict_from_domain(const Snapshot *snapshot, const Vm *vm)
{
    const DomainView *domain = inspect_snapshot_domain(snapshot, vm);
    const VmStatus *status = &vm->status;
    /* A migrating domain may be paused or absent, and its serial log may be on the other host. */
    if (status->phase == PHASE_MIGRATING)
        return NULL;
    if (!snapshot->agent && domain && status->run.confirmed &&
        !g_str_equal(domain->state, "Running")) {
        g_autofree char *state = g_ascii_strdown(domain->state, -1);
        g_autofree char *message =
            g_strconcat("the domain is ", state, ", and no agent is running to handle that", NULL);
        return verdict_new(HEALTH_BAD, "AgentDown", message, START_AGENT);
    }
    Verdict *diagnosis = boot_diagnose(snapshot, vm);
    if (diagnosis)
        return diagnosis;
    if (status->summary.state == REASON_WAITING_FOR_ADDRESS && snapshot->agent &&
        clock_now_s() - clock_parse(status->run.started_at) > MAX_BOOT_S)
        return verdict_new(HEALTH_BAD, status_state_name(vm), status->summary.message,
                           status->summary.tip);
    return NULL;
}

Verdict *verdict_of(const Snapshot *snapshot, const Object *object)
{
    if (object->kind->id == KIND_GPU_QUARANTINE)
        return verdict_new(HEALTH_BAD, "SetAside", as_gpu_quarantine(object)->spec.reason,
                           "Reboot the host or repair the card, then delete this object.");
    if (!status_state_name(object))
        return verdict_new(HEALTH_GOOD, "Present", NULL, NULL);

    const Vm *vm = inspect_machine_of(snapshot, object);
    Verdict *from_domain = vm ? verdict_from_domain(snapshot, vm) : NULL;
    if (from_domain)
        return from_domain;
    const Summary *summary = &object->status.summary;
    Health health = reason_health(object->kind, object->status.phase, summary);
    gboolean needs_agent = !snapshot->agent && health != HEALTH_GOOD && !summary->tip;
    return verdict_new(health, status_state_name(object), summary->message,
                       needs_agent ? START_AGENT : summary->tip);
}

void verdict_add_caveats(TextList *caveats, const Snapshot *snapshot)
{
    if (snapshot->agent_error)
        texts_add(caveats,
                  snapshot->objects_error
                      ? "The agent does not answer, and its database cannot be read."
                      : "The agent does not answer, so objects are shown as it last stored them.");
    if (snapshot->libvirt_error)
        texts_add(caveats, "libvirt does not answer, so domains are known only from its files.");
}
