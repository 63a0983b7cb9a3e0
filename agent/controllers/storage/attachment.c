#include "agent/controllers/storage/attachment.h"

#include "agent/controllers/storage/disk_users.h"
#include "agent/controllers/storage/reconcilers.h"
#include "agent/runtime/reconcile.h"
#include "model/rules.h"

#define MACHINE_NAME "spec.virtualMachineName"
#define DEVICE "spec.blockDeviceRef"

static char *attachments_target(const char *machine_uid)
{
    return g_strconcat("attachments/", machine_uid, NULL);
}

static char *machine_key(const json_t *attachment)
{
    return object_key_for(KIND_VM, object_namespace(attachment),
                          json_text_at(attachment, MACHINE_NAME));
}

static char *device_key(const json_t *attachment)
{
    return object_key_for(object_kind(json_at(attachment, DEVICE))->id,
                          object_namespace(attachment), json_text_at(attachment, DEVICE ".name"));
}

GPtrArray *attachment_list(const Agent *agent, const json_t *vm)
{
    g_autofree char *target = attachments_target(object_uid(vm));
    return list_holders(agent, target);
}

json_t *attachment_find_claim(const json_t *attachment, const json_t *vm_status)
{
    size_t i;
    json_t *claim;
    json_array_foreach (json_at(vm_status, "blockDeviceRefs"), i, claim)
        if (json_text_is(claim, CLAIM_ATTACHMENT, object_name(attachment)))
            return claim;
    return NULL;
}

json_t *attachment_find_device(const Agent *agent, const json_t *attachment)
{
    g_autofree char *key = device_key(attachment);
    return store_get(agent->store, key);
}

static void link_attachment(const json_t *attachment, Links *links)
{
    const char *machine_uid = json_text_at(attachment, "status.virtualMachineUID");
    const char *waits_on = json_text_at(attachment, "status.waitsOn");
    g_autofree char *device = device_key(attachment);
    links_add(links, LINK_FOLLOWS, machine_key(attachment));
    links_add(links, LINK_FOLLOWS, disk_reading_target(device));
    links_add(links, machine_uid ? LINK_HOLDS : LINK_FOLLOWS, g_strdup(device));
    if (machine_uid)
        links_add(links, LINK_HOLDS, attachments_target(machine_uid));
    if (waits_on)
        links_add(links, LINK_FOLLOWS, attachments_target(waits_on));
}

static gboolean has_device(const json_t *vm, const json_t *reference)
{
    return object_find_device(json_at(vm, "spec.blockDeviceRefs"), reference) ||
           object_find_device(json_at(vm, "status.blockDeviceRefs"), reference);
}

/* Returns a free slot, or reports why the device cannot be attached and returns -1. */
static int find_slot(ReconcileContext *ctx, const json_t *vm)
{
    g_autoptr(GPtrArray) others = attachment_list(ctx->agent, vm);
    gboolean is_duplicate = has_device(vm, json_at(ctx->object, DEVICE));
    unsigned taken = 0;
    for (guint i = 0; i < others->len; i++) {
        taken |= 1U << json_integer_at(others->pdata[i], "status.slot");
        is_duplicate |= json_same_at(others->pdata[i], ctx->object, DEVICE);
    }

    if (is_duplicate)
        status_report(ctx->status, "Pending", "AlreadyAttached", "Delete this attachment.",
                      "virtualmachine/%s has the %s %s already", object_name(vm),
                      json_text_at(ctx->object, DEVICE ".kind"),
                      json_text_at(ctx->object, DEVICE ".name"));
    else if (others->len + json_array_size(json_at(vm, "spec.blockDeviceRefs")) >=
             MAX_BLOCK_DEVICES)
        status_report(ctx->status, "Pending", "BlockDeviceLimitExceeded", "Detach another.",
                      "virtualmachine/%s has %d disks and images, which is the maximum",
                      object_name(vm), MAX_BLOCK_DEVICES);
    else
        return g_bit_nth_lsf(~taken, -1);
    json_put_text(ctx->status, "waitsOn", object_uid(vm));
    return -1;
}

static gboolean check_device(ReconcileContext *ctx, const json_t *device)
{
    gboolean is_held = json_at(ctx->status, "virtualMachineUID") != NULL;
    if (condition_is_true(json_at(device, "status"), "Ready") &&
        (is_held || !object_is_deleting(device)))
        return TRUE;
    reconcile_wait_for(ctx, "BlockDeviceNotReady", object_kind(json_at(ctx->object, DEVICE))->id,
                       json_text_at(ctx->object, DEVICE ".name"));
    return FALSE;
}

static gboolean claim(ReconcileContext *ctx, const json_t *vm, const json_t *device)
{
    if (!vm || object_is_deleting(vm)) {
        reconcile_wait_for(ctx, "VirtualMachineNotFound", KIND_VM,
                           json_text_at(ctx->object, MACHINE_NAME));
        return FALSE;
    }
    int slot = check_device(ctx, device) ? find_slot(ctx, vm) : -1;
    if (slot < 0)
        return FALSE;
    json_t *other_user =
        object_kind(device)->id == KIND_DISK ? disk_find_other_user(ctx->agent, device, vm) : NULL;
    if (other_user) {
        g_autofree char *label = object_label(other_user);
        status_report(ctx->status, "Pending", "DiskInUse", "Detach the disk from there first.",
                      "virtualdisk/%s belongs to %s", object_name(device), label);
        return FALSE;
    }
    if (object_is_paused(ctx->object)) {
        reconcile_report_paused(ctx);
        return FALSE;
    }
    json_put_text(ctx->status, "virtualMachineUID", object_uid(vm));
    json_put(ctx->status, "slot", json_integer(slot));
    return TRUE;
}

/* Reports why the VM cannot plug or unplug the device. Returns FALSE if there is no blocker. */
static gboolean report_blocker(ReconcileContext *ctx, const char *phase, const json_t *vm,
                               const json_t *device)
{
    const char *failure =
        json_text_at(attachment_find_claim(ctx->object, json_at(vm, "status")), "failure");
    json_t *reader = disk_find_reader(ctx->agent, device);
    g_autofree char *label = reader ? object_label(reader) : NULL;
    if (failure)
        status_report(ctx->status, phase, "HotPlugFailed", "The agent will retry.", "%s", failure);
    else if (reader)
        status_report(ctx->status, phase, "DiskBeingCopied", NULL,
                      "%s is being copied from the disk", label);
    else if (object_is_paused(vm))
        status_report(ctx->status, phase, "VirtualMachinePaused",
                      "Remove its annotation " PAUSED_ANNOTATION ".",
                      "virtualmachine/%s is paused, so the agent changes nothing", object_name(vm));
    return failure || reader || object_is_paused(vm);
}

static void report(ReconcileContext *ctx, const json_t *vm, const json_t *device)
{
    json_t *entry = attachment_find_claim(ctx->object, json_at(vm, "status"));
    if (json_is_true(json_at(entry, "attached")))
        status_report(ctx->status, "Attached", "Attached", NULL, "virtualmachine/%s has it as %s",
                      object_name(vm), json_text_at(entry, "target"));
    else if (!check_device(ctx, device) || report_blocker(ctx, "InProgress", vm, device))
        return;
    else if (json_at(vm, "status.run"))
        status_report(ctx->status, "InProgress", "Attaching", NULL, "it is being plugged in");
    else
        status_report(ctx->status, "Pending", "VirtualMachineNotRunning", NULL,
                      "virtualmachine/%s gets it when it starts", object_name(vm));
}

/* Enqueues and returns the VM that the device is claimed for. Returns NULL if there is none. */
static json_t *enqueue_claimed_machine(ReconcileContext *ctx)
{
    g_autofree char *key = machine_key(ctx->object);
    json_t *vm = store_get(ctx->agent->store, key);
    if (!vm || !json_text_is(ctx->status, "virtualMachineUID", object_uid(vm)))
        return NULL;
    work_queue_add(ctx->agent->queue, key);
    return vm;
}

static void reconcile_attachment(ReconcileContext *ctx)
{
    json_t *vm = reconcile_find(ctx, KIND_VM, json_text_at(ctx->object, MACHINE_NAME));
    json_t *device = attachment_find_device(ctx->agent, ctx->object);
    json_put(ctx->status, "waitsOn", NULL);
    json_put_text(ctx->status, "virtualMachineName", json_text_at(ctx->object, MACHINE_NAME));
    if (enqueue_claimed_machine(ctx)) {
        report(ctx, vm, device);
    } else if (json_at(ctx->status, "virtualMachineUID")) {
        /* Release the claim first, or it would block attaching to a new VM of the same name. */
        json_put(ctx->status, "virtualMachineUID", NULL);
        json_put(ctx->status, "slot", NULL);
        status_report(ctx->status, "Pending", "VirtualMachineNotFound", NULL,
                      "its VM has been deleted");
        work_queue_add(ctx->agent->queue, ctx->task->key);
    } else if (claim(ctx, vm, device)) {
        report(ctx, enqueue_claimed_machine(ctx), device);
    }

    gboolean is_attached = json_text_is(ctx->status, "phase", "Attached");
    condition_set_from_summary(ctx->status, "Attached", is_attached);
    condition_set_from_summary(ctx->status, "Ready", is_attached);
}

static gboolean clean_up_attachment(ReconcileContext *ctx)
{
    json_t *vm = enqueue_claimed_machine(ctx);
    if (!attachment_find_claim(ctx->object, json_at(vm, "status")))
        return TRUE;
    json_put(ctx->status, "detaching", json_true());
    if (!report_blocker(ctx, "Terminating", vm, attachment_find_device(ctx->agent, ctx->object)))
        status_report(ctx->status, "Terminating", "Detaching", NULL, "it is being unplugged");
    condition_set_from_summary(ctx->status, "Ready", FALSE);
    return FALSE;
}

const Reconciler attachment_reconciler = {
    .link = link_attachment,
    .reconcile = reconcile_attachment,
    .clean_up = clean_up_attachment,
};
