/* Claims, plugs and unplugs a VM's attached devices; see agent/controllers/storage/attachment.h. */
#include "agent/controllers/storage/attachment.h"
#include "agent/controllers/storage/disk_users.h"
#include "agent/controllers/vm/context.h"
#include "agent/controllers/vm/plan.h"

static gboolean is_in_domain(const MachineContext *machine, const json_t *claim)
{
    GStrv serials = machine->cache->info.disk_serials;
    return claim && serials &&
           g_strv_contains((const char *const *)serials, json_text_at(claim, "serial"));
}

static gboolean is_wanted(const json_t *attachment)
{
    return !json_at(attachment, "status.detaching");
}

static unsigned index_of(const json_t *attachment)
{
    return PLAN_FIRST_ATTACHED_INDEX + (unsigned)json_integer_at(attachment, "status.slot");
}

static void add_to_plan(const MachineContext *machine, const json_t *attachment, MachinePlan *plan)
{
    const Agent *agent = machine->ctx->agent;
    machine_plan_add_device(plan, agent, attachment_find_device(agent, attachment),
                            index_of(attachment), 0);
}

void machine_sync_attachments(MachineContext *machine)
{
    size_t i;
    json_t *claim;
    json_array_foreach (json_at(machine->status, "blockDeviceRefs"), i, claim)
        if (machine->cache->has_info && json_at(claim, CLAIM_ATTACHMENT))
            json_put(claim, "attached", json_boolean(is_in_domain(machine, claim)));
}

static void drop_claim(MachineContext *machine, const json_t *claim)
{
    json_t *claims = json_at(machine->status, "blockDeviceRefs");
    for (size_t i = json_array_size(claims); i-- > 0;)
        if (json_array_get(claims, i) == claim)
            json_array_remove(claims, i);
}

/* An attached device that is unusable at the moment does not block the VM's start. */
void machine_claim_attachments(MachineContext *machine)
{
    const Agent *agent = machine->ctx->agent;
    g_autoptr(GPtrArray) attachments = attachment_list(agent, machine->ctx->object);
    for (guint i = 0; i < attachments->len; i++) {
        json_t *attachment = attachments->pdata[i];
        json_t *claim = attachment_find_claim(attachment, machine->status);
        json_t *device = attachment_find_device(agent, attachment);
        gboolean is_usable = is_wanted(attachment) && !disk_find_reader(agent, device) &&
                             condition_is_true(json_at(device, "status"), "Ready");
        if (claim && !is_usable && !is_in_domain(machine, claim))
            drop_claim(machine, claim);
        if (claim || !is_usable)
            continue;
        claim = machine_new_device_claim(machine, device, index_of(attachment));
        json_put(claim, "attached", json_false());
        json_put(claim, "hotplugged", json_true());
        json_put_text(claim, CLAIM_ATTACHMENT, object_name(attachment));
        json_array_append_new(json_ensure_array(machine->status, "blockDeviceRefs"), claim);
    }
}

void machine_plan_attachments(const MachineContext *machine, MachinePlan *plan)
{
    g_autoptr(GPtrArray) attachments = attachment_list(machine->ctx->agent, machine->ctx->object);
    for (guint i = 0; i < attachments->len; i++)
        if (attachment_find_claim(attachments->pdata[i], machine->status))
            add_to_plan(machine, attachments->pdata[i], plan);
}

/* An attachment that keeps failing is chosen last, so that it does not delay the others. */
static json_t *choose_next(MachineContext *machine)
{
    const Agent *agent = machine->ctx->agent;
    g_autoptr(GPtrArray) attachments = attachment_list(agent, machine->ctx->object);
    json_t *failing = NULL;
    for (guint i = 0; i < attachments->len; i++) {
        json_t *attachment = attachments->pdata[i];
        json_t *claim = attachment_find_claim(attachment, machine->status);
        if (is_in_domain(machine, claim) == is_wanted(attachment))
            json_put(claim, "failure", NULL);
        else if (!claim || disk_find_reader(agent, attachment_find_device(agent, attachment)))
            continue;
        else if (!json_at(claim, "failure"))
            return attachment;
        else
            failing = attachment;
    }
    return failing && !task_is_backing_off(machine->ctx->task, &machine->cache->plug_backoff)
               ? failing
               : NULL;
}

void machine_plug_next(MachineContext *machine)
{
    json_t *attachment = choose_next(machine);
    if (!attachment)
        return;
    MachineJob *job = machine_new_job(machine, is_wanted(attachment) ? POWER_PLUG : POWER_UNPLUG);
    job->plan = machine_build_plan(machine, machine_current_settings(machine), NULL);
    job->attachment = json_incref(attachment);
    add_to_plan(machine, attachment, job->plan);
    json_put(machine->status, "run.shape", NULL);
    machine_job_start(machine->ctx->task, job);
}

void machine_end_plug(MachineContext *machine, const MachineJob *job, const GError *error)
{
    json_t *claim = attachment_find_claim(job->attachment, machine->status);
    if (!claim || is_in_domain(machine, claim) == (job->step == POWER_PLUG) ||
        machine->cache->info.state == DOMAIN_OFF) {
        backoff_reset(&machine->cache->plug_backoff);
        return;
    }
    json_put_text(claim, "failure", error ? error->message : "QEMU has not made the change yet");
    backoff_fail(&machine->cache->plug_backoff, NULL);
}
