#include "agent/controllers/vm/hotplug.h"

#include "agent/controllers/storage/attachment.h"
#include "agent/controllers/storage/disk_users.h"
#include "agent/controllers/vm/devices/disk.h"
#include "agent/controllers/vm/drift.h"
#include "agent/controllers/vm/plan.h"

static gboolean is_wanted(const Attachment *attachment)
{
    return !attachment->status.detaching;
}

static DeviceClaim *find_claim(Machine *machine, const Attachment *attachment)
{
    return (DeviceClaim *)attachment_find_claim(attachment, machine->vm);
}

/* An attachment that keeps failing is chosen last, so that it does not delay the others. */
static const Attachment *choose_next(Machine *machine)
{
    const Runtime *runtime = machine->ctx->runtime;
    g_autoptr(GPtrArray) attachments = attachment_list(runtime, machine->vm);
    const Attachment *failing = NULL;
    for (guint i = 0; i < attachments->len; i++) {
        const Attachment *attachment = attachments->pdata[i];
        DeviceClaim *claim = find_claim(machine, attachment);
        if (!claim)
            continue;
        if (disk_device_is_in_domain(claim, &machine->cache->info) == is_wanted(attachment))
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

void machine_plug_next(Machine *machine, const Settings *settings)
{
    const Attachment *attachment = choose_next(machine);
    if (!attachment)
        return;
    MachineJob *job = machine_new_job(machine, is_wanted(attachment) ? POWER_PLUG : POWER_UNPLUG);
    job->plan = machine_build_plan(machine, settings);
    job->attachment = as_attachment(object_ref(attachment));
    disk_device_plan_attachment(job->plan, machine->ctx->runtime, attachment);
    machine_forget_live_domain(machine);
    machine_job_start(machine->ctx->task, job);
}

void machine_end_plug(Machine *machine, const MachineJob *job, const GError *error)
{
    DeviceClaim *claim = find_claim(machine, job->attachment);
    if (!claim ||
        disk_device_is_in_domain(claim, &machine->cache->info) == (job->step == POWER_PLUG) ||
        machine->cache->info.state == DOMAIN_OFF) {
        backoff_reset(&machine->cache->plug_backoff);
        return;
    }
    text_set(&claim->failure, error ? error->message : "QEMU has not made the change yet");
    backoff_fail(&machine->cache->plug_backoff, NULL);
}
