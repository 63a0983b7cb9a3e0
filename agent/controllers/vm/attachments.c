/* Claims, plugs and unplugs a VM's attached devices; see agent/controllers/storage/attachment.h. */
#include "agent/controllers/storage/attachment.h"
#include "agent/controllers/storage/disk_users.h"
#include "agent/controllers/vm/context.h"
#include "agent/controllers/vm/plan.h"

static gboolean is_in_domain(const MachineContext *machine, const DeviceClaim *claim)
{
    GStrv serials = machine->cache->info.disk_serials;
    return claim && serials && g_strv_contains((const char *const *)serials, claim->serial);
}

static gboolean is_wanted(const Attachment *attachment)
{
    return !attachment->status.detaching;
}

static unsigned index_of(const Attachment *attachment)
{
    return PLAN_FIRST_ATTACHED_INDEX + (unsigned)attachment->status.slot;
}

static void add_to_plan(const MachineContext *machine, const Attachment *attachment,
                        MachinePlan *plan)
{
    const Runtime *runtime = machine->ctx->runtime;
    machine_plan_add_device(plan, runtime, attachment_find_device(runtime, attachment),
                            index_of(attachment), 0);
}

static DeviceClaim *find_claim(MachineContext *machine, const Attachment *attachment)
{
    return (DeviceClaim *)attachment_find_claim(attachment, machine->vm);
}

void machine_sync_attachments(MachineContext *machine)
{
    list_foreach (claim, &machine->status->block_device_refs)
        if (machine->cache->has_info && claim->virtual_machine_block_device_attachment_name)
            claim->attached = is_in_domain(machine, claim);
}

/* An attached device that is unusable at the moment does not block the VM's start. */
void machine_claim_attachments(MachineContext *machine)
{
    const Runtime *runtime = machine->ctx->runtime;
    g_autoptr(GPtrArray) attachments = attachment_list(runtime, machine->vm);
    DeviceClaimList *claims = &machine->status->block_device_refs;
    for (guint i = 0; i < attachments->len; i++) {
        const Attachment *attachment = attachments->pdata[i];
        DeviceClaim *claim = find_claim(machine, attachment);
        const Volume *device = attachment_find_device(runtime, attachment);
        gboolean is_usable = is_wanted(attachment) && !disk_find_reader(runtime, device) &&
                             condition_is_true(device, "Ready");
        if (claim && !is_usable && !is_in_domain(machine, claim))
            list_remove(claims, (guint)(claim - claims->items));
        if (claim || !is_usable)
            continue;
        g_autoptr(DeviceClaim) added =
            machine_new_device_claim(machine, device, index_of(attachment));
        added->attached = FALSE;
        added->hotplugged = TRUE;
        text_set(&added->virtual_machine_block_device_attachment_name, object_name(attachment));
        list_append(claims, added);
        machine->status->has_block_device_refs = TRUE;
    }
}

void machine_plan_attachments(const MachineContext *machine, MachinePlan *plan)
{
    g_autoptr(GPtrArray) attachments = attachment_list(machine->ctx->runtime, machine->vm);
    for (guint i = 0; i < attachments->len; i++)
        if (attachment_find_claim(attachments->pdata[i], machine->vm))
            add_to_plan(machine, attachments->pdata[i], plan);
}

/* An attachment that keeps failing is chosen last, so that it does not delay the others. */
static const Attachment *choose_next(MachineContext *machine)
{
    const Runtime *runtime = machine->ctx->runtime;
    g_autoptr(GPtrArray) attachments = attachment_list(runtime, machine->vm);
    const Attachment *failing = NULL;
    for (guint i = 0; i < attachments->len; i++) {
        const Attachment *attachment = attachments->pdata[i];
        DeviceClaim *claim = find_claim(machine, attachment);
        if (!claim)
            continue;
        if (is_in_domain(machine, claim) == is_wanted(attachment))
            text_set(&claim->failure, NULL);
        else if (disk_find_reader(runtime, attachment_find_device(runtime, attachment)))
            continue;
        else if (!claim->failure)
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
    const Attachment *attachment = choose_next(machine);
    if (!attachment)
        return;
    MachineJob *job = machine_new_job(machine, is_wanted(attachment) ? POWER_PLUG : POWER_UNPLUG);
    job->plan = machine_build_plan(machine, machine_current_settings(machine), NULL);
    job->attachment = as_attachment(object_ref(attachment));
    add_to_plan(machine, attachment, job->plan);
    machine_forget_live_domain(machine);
    machine_job_start(machine->ctx->task, job);
}

void machine_end_plug(MachineContext *machine, const MachineJob *job, const GError *error)
{
    DeviceClaim *claim = find_claim(machine, job->attachment);
    if (!claim || is_in_domain(machine, claim) == (job->step == POWER_PLUG) ||
        machine->cache->info.state == DOMAIN_OFF) {
        backoff_reset(&machine->cache->plug_backoff);
        return;
    }
    text_set(&claim->failure, error ? error->message : "QEMU has not made the change yet");
    backoff_fail(&machine->cache->plug_backoff, NULL);
}
