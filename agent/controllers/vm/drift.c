#include "agent/controllers/vm/drift.h"

#include "agent/runtime/events.h"

#define CONDITION "DomainInSync"

/* Another libvirt version may format the same definition differently, which is not an edit. */
static const char *check_definition(Machine *machine)
{
    const DomainInfo *info = &machine->cache->info;
    DomainDefinition *known = &machine->status->definition;
    if (info->definition && known->libvirt_version != (gint64)info->libvirt_version) {
        text_set(&known->digest, info->definition);
        known->libvirt_version = (gint64)info->libvirt_version;
        return NULL;
    }
    if (g_strcmp0(known->digest, info->definition) == 0)
        return NULL;
    return info->definition ? "someone has edited the domain's definition"
                            : "someone has undefined the domain";
}

/* Describes the first difference, or returns NULL if there is none. */
static char *format_edit(const LiveDomain *before, const LiveDomain *after)
{
    const struct {
        gint64 from, to;
        const char *prefix, *suffix;
    } values[] = {
        { before->vcpus, after->vcpus, "", " vCPUs" },
        { before->cpu_shares, after->cpu_shares, "", " CPU shares" },
        { before->cpu_quota, after->cpu_quota, "a CPU quota of ", "" },
        { before->memory_kib, after->memory_kib, "", " KiB" },
        { before->devices, after->devices, "", " devices" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(values); i++)
        if (values[i].from != values[i].to)
            return g_strdup_printf("someone has changed the running domain from %s%" G_GINT64_FORMAT
                                   "%s to %s%" G_GINT64_FORMAT "%s",
                                   values[i].prefix, values[i].from, values[i].suffix,
                                   values[i].prefix, values[i].to, values[i].suffix);
    return NULL;
}

void machine_forget_live_domain(Machine *machine)
{
    typed_clear(&machine->status->run.live_domain);
    text_set(&machine->status->run.shape, NULL);
}

/* The edit stays recorded for the whole run, since the agent's next change would hide it. */
static const char *check_running(Machine *machine)
{
    Run *run = &machine->status->run;
    const LiveDomain *live = machine->cache->info.live;
    /* An earlier version has managed this run, and may have changed the domain. */
    if (run->shape)
        machine_forget_live_domain(machine);
    if (!live || !typed_is_set(run))
        return run->edit;

    g_autofree char *edit =
        typed_is_set(&run->live_domain) ? format_edit(&run->live_domain, live) : NULL;
    if (edit)
        text_set(&run->edit, edit);
    typed_set(&run->live_domain, live);
    return run->edit;
}

void machine_check_drift(Machine *machine)
{
    const char *defined = check_definition(machine), *running = check_running(machine);
    if (!defined && !running) {
        if (typed_is_set(&machine->status->definition))
            condition_set(machine->vm, CONDITION, TRUE, CONDITION, NULL);
        return;
    }

    g_autofree char *message =
        g_strconcat(running ? running : defined, "; its next start reverts that change", NULL);
    if (g_strcmp0(OR_EMPTY(condition_find(machine->vm, CONDITION))->message, message) != 0)
        events_record(machine->ctx->runtime, machine->vm, TRUE, "DomainEdited", message);
    condition_set(machine->vm, CONDITION, FALSE, "DomainEdited", message);
}

void machine_forget_definition(Machine *machine)
{
    typed_clear(&machine->status->definition);
    condition_remove(machine->vm, CONDITION);
}
