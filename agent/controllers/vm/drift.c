/* Detects edits made to a domain outside the agent. Each start redefines the domain. */
#include "agent/controllers/vm/context.h"
#include "agent/runtime/events.h"

#define CONDITION "DomainInSync"

/* Another libvirt version may format the same definition differently, which is not an edit. */
static const char *check_definition(MachineContext *machine)
{
    const DomainInfo *info = &machine->cache->info;
    json_t *known = json_at(machine->status, "definition");
    if (info->definition &&
        json_integer_at(known, "libvirtVersion") != (gint64)info->libvirt_version) {
        json_put(machine->status, "definition",
                 json_pack("{s:s, s:I}", "digest", info->definition, "libvirtVersion",
                           (json_int_t)info->libvirt_version));
        return NULL;
    }
    if (!known || json_text_is(known, "digest", info->definition))
        return NULL;
    return info->definition ? "someone has edited the domain's definition"
                            : "someone has undefined the domain";
}

static json_t *format_edit(const char *known, const char *shape)
{
    g_auto(GStrv) before = g_strsplit(known, ", ", -1);
    g_auto(GStrv) after = g_strsplit(shape, ", ", -1);
    for (size_t i = 0; before[i] && after[i]; i++)
        if (!g_str_equal(before[i], after[i]))
            return json_sprintf("someone has changed the running domain from %s to %s", before[i],
                                after[i]);
    return NULL;
}

/* The edit stays recorded for the whole run, since the agent's next change would hide it. */
static const char *check_running(MachineContext *machine)
{
    json_t *run = json_at(machine->status, "run");
    const char *shape = machine->cache->info.live_summary, *known = json_text_at(run, "shape");
    if (shape && known && !g_str_equal(shape, known))
        json_put(run, "edit", format_edit(known, shape));
    if (shape && run)
        json_put_text(run, "shape", shape);
    return json_text_at(run, "edit");
}

void machine_check_drift(MachineContext *machine)
{
    const char *defined = check_definition(machine), *running = check_running(machine);
    if (!defined && !running) {
        if (json_at(machine->status, "definition"))
            condition_set(machine->status, CONDITION, TRUE, CONDITION, NULL);
        return;
    }

    g_autofree char *message =
        g_strconcat(running ? running : defined, "; its next start reverts that change", NULL);
    if (!json_text_is(condition_find(machine->status, CONDITION), "message", message))
        events_record(machine->ctx->agent, machine->ctx->object, TRUE, "DomainEdited", message);
    condition_set(machine->status, CONDITION, FALSE, "DomainEdited", message);
}

void machine_forget_definition(MachineContext *machine)
{
    json_put(machine->status, "definition", NULL);
    condition_remove(machine->status, CONDITION);
}
