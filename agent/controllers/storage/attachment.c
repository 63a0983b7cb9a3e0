#include "agent/controllers/storage/attachment.h"

#include "agent/controllers/storage/disk_users.h"
#include "agent/controllers/storage/reconcilers.h"
#include "agent/runtime/reconcile.h"
#include "base/text.h"
#include "model/block_devices.h"
#include "model/rules.h"

static char *attachments_target(const char *machine_uid)
{
    return g_strconcat("attachments/", machine_uid, NULL);
}

static char *device_key(const Attachment *attachment)
{
    const ObjectRef *device = &attachment->spec.block_device_ref;
    return object_key_for(device->kind->id, object_namespace(attachment), device->name);
}

GPtrArray *attachment_list(const Runtime *runtime, const Vm *vm)
{
    g_autofree char *target = attachments_target(object_uid(vm));
    return list_holders(runtime, target);
}

const DeviceClaim *attachment_find_claim(const Attachment *attachment, const Vm *vm)
{
    list_foreach (claim, &OR_EMPTY(vm)->status.block_device_refs)
        if (text_equal(claim->virtual_machine_block_device_attachment_name,
                       object_name(attachment)))
            return claim;
    return NULL;
}

const Volume *attachment_find_device(const Runtime *runtime, const Attachment *attachment)
{
    g_autofree char *key = device_key(attachment);
    return as_volume(store_get(runtime->store, key));
}

static void link_attachment(const Attachment *attachment, Links *links)
{
    const AttachmentStatus *status = &attachment->status;
    g_autofree char *device = device_key(attachment);
    links_add(links, LINK_FOLLOWS, disk_reading_target(device));
    if (status->virtual_machine_uid) {
        links_add(links, LINK_HOLDS, g_strdup(device));
        links_add(links, LINK_HOLDS, attachments_target(status->virtual_machine_uid));
    }
    if (status->waits_on)
        links_add(links, LINK_FOLLOWS, attachments_target(status->waits_on));
    links_follow_references(links, attachment);
}

static gboolean has_device(const Vm *vm, const ObjectRef *device)
{
    return vm_spec_has_device(vm, device->kind, device->name) ||
           vm_find_device_claim(&vm->status, device->kind, device->name);
}

/* Returns a free slot, or reports why the device cannot be attached and returns -1. */
static int find_slot(ReconcileContext *ctx, const Vm *vm)
{
    g_autoptr(GPtrArray) others = attachment_list(ctx->runtime, vm);
    const ObjectRef *device = &ctx->attachment->spec.block_device_ref;
    gboolean is_duplicate = has_device(vm, device);
    unsigned taken = 0;
    for (guint i = 0; i < others->len; i++) {
        const Attachment *other = others->pdata[i];
        taken |= 1U << other->status.slot;
        is_duplicate |= typed_equal(&other->spec.block_device_ref, device);
    }

    if (is_duplicate)
        status_report(ctx->object, REASON_ALREADY_ATTACHED, "Delete this attachment.",
                      "virtualmachine/%s has the %s %s already", object_name(vm),
                      device->kind->name, device->name);
    else if (others->len + vm->spec.block_device_refs.len >= MAX_BLOCK_DEVICES)
        status_report(ctx->object, REASON_BLOCK_DEVICE_LIMIT_EXCEEDED, "Detach another.",
                      "virtualmachine/%s has %d disks and images, which is the maximum",
                      object_name(vm), MAX_BLOCK_DEVICES);
    else
        return g_bit_nth_lsf(~taken, -1);
    text_set(&ctx->attachment->status.waits_on, object_uid(vm));
    return -1;
}

static gboolean check_device(ReconcileContext *ctx, const Volume *device)
{
    gboolean is_held = ctx->attachment->status.virtual_machine_uid != NULL;
    if (condition_is_true(device, "Ready") && (is_held || !object_is_deleting(device)))
        return TRUE;
    const ObjectRef *reference = &ctx->attachment->spec.block_device_ref;
    reconcile_wait_for(ctx, REASON_BLOCK_DEVICE_NOT_READY, reference->kind->id, reference->name);
    return FALSE;
}

static gboolean claim(ReconcileContext *ctx, const Vm *vm, const Volume *device)
{
    if (!vm || object_is_deleting(vm)) {
        reconcile_wait_for(ctx, REASON_VIRTUAL_MACHINE_NOT_FOUND, KIND_VM,
                           ctx->attachment->spec.virtual_machine_name);
        return FALSE;
    }
    int slot = check_device(ctx, device) ? find_slot(ctx, vm) : -1;
    if (slot < 0)
        return FALSE;
    const Object *other_user = object_kind(device)->id == KIND_DISK
                                   ? disk_find_other_user(ctx->runtime, device, vm)
                                   : NULL;
    if (other_user) {
        g_autofree char *label = object_label(other_user);
        status_report(ctx->object, REASON_DISK_IN_USE, "Detach the disk from there first.",
                      "virtualdisk/%s belongs to %s", object_name(device), label);
        return FALSE;
    }
    if (object_is_paused(ctx->object)) {
        reconcile_report_paused(ctx);
        return FALSE;
    }
    text_set(&ctx->attachment->status.virtual_machine_uid, object_uid(vm));
    optional_set(&ctx->attachment->status, slot, slot);
    return TRUE;
}

/* Reports why the VM cannot plug or unplug the device. Returns FALSE if there is no blocker. */
static gboolean report_blocker(ReconcileContext *ctx, const Vm *vm, const Volume *device)
{
    const char *failure = OR_EMPTY(attachment_find_claim(ctx->attachment, vm))->failure;
    const Volume *reader = disk_find_reader(ctx->runtime, device);
    g_autofree char *label = reader ? object_label(reader) : NULL;
    if (failure)
        status_report(ctx->object, REASON_HOT_PLUG_FAILED, "The agent will retry.", "%s", failure);
    else if (reader)
        status_report(ctx->object, REASON_DISK_BEING_COPIED, NULL,
                      "%s is being copied from the disk", label);
    else if (object_is_paused(vm))
        status_report(ctx->object, REASON_VIRTUAL_MACHINE_PAUSED,
                      "Remove its annotation " PAUSED_ANNOTATION ".",
                      "virtualmachine/%s is paused, so the agent changes nothing", object_name(vm));
    return failure || reader || object_is_paused(vm);
}

static void report(ReconcileContext *ctx, const Vm *vm, const Volume *device)
{
    const DeviceClaim *entry = attachment_find_claim(ctx->attachment, vm);
    if (entry && entry->attached)
        status_report(ctx->object, REASON_ATTACHED, NULL, "virtualmachine/%s has it as %s",
                      object_name(vm), entry->target);
    else if (!check_device(ctx, device) || report_blocker(ctx, vm, device))
        return;
    else if (typed_is_set(&vm->status.run))
        status_report(ctx->object, REASON_ATTACHING, NULL, "it is being plugged in");
    else
        status_report(ctx->object, REASON_VIRTUAL_MACHINE_NOT_RUNNING, NULL,
                      "virtualmachine/%s gets it when it starts", object_name(vm));
}

static const Vm *find_machine(const ReconcileContext *ctx)
{
    return as_vm(reconcile_find(ctx, KIND_VM, ctx->attachment->spec.virtual_machine_name));
}

/* Enqueues and returns the VM that the device is claimed for. Returns NULL if there is none. */
static const Vm *enqueue_claimed_machine(ReconcileContext *ctx)
{
    const Vm *vm = find_machine(ctx);
    if (!vm || !text_equal(ctx->attachment->status.virtual_machine_uid, object_uid(vm)))
        return NULL;
    g_autofree char *key = object_key(vm);
    work_queue_add(ctx->runtime->queue, key);
    return vm;
}

static void reconcile_attachment(ReconcileContext *ctx)
{
    const Vm *vm = find_machine(ctx);
    const Volume *device = attachment_find_device(ctx->runtime, ctx->attachment);
    text_set(&ctx->attachment->status.waits_on, NULL);
    text_set(&ctx->attachment->status.virtual_machine_name,
             ctx->attachment->spec.virtual_machine_name);
    if (enqueue_claimed_machine(ctx)) {
        report(ctx, vm, device);
    } else if (ctx->attachment->status.virtual_machine_uid) {
        /* Release the claim first, or it would block attaching to a new VM of the same name. */
        text_set(&ctx->attachment->status.virtual_machine_uid, NULL);
        optional_clear(&ctx->attachment->status, slot);
        status_report(ctx->object, REASON_VIRTUAL_MACHINE_NOT_FOUND, NULL,
                      "its VM has been deleted");
        work_queue_add(ctx->runtime->queue, ctx->task->key);
    } else if (claim(ctx, vm, device)) {
        report(ctx, enqueue_claimed_machine(ctx), device);
    }

    gboolean is_attached = ctx->attachment->status.phase == PHASE_ATTACHED;
    condition_set_from_summary(ctx->object, "Attached", is_attached);
    condition_set_from_summary(ctx->object, "Ready", is_attached);
}

static gboolean clean_up_attachment(ReconcileContext *ctx)
{
    const Vm *vm = enqueue_claimed_machine(ctx);
    if (!attachment_find_claim(ctx->attachment, vm))
        return TRUE;
    ctx->attachment->status.detaching = TRUE;
    if (!report_blocker(ctx, vm, attachment_find_device(ctx->runtime, ctx->attachment)))
        status_report(ctx->object, REASON_DETACHING, NULL, "it is being unplugged");
    ctx->attachment->status.phase = PHASE_TERMINATING;
    condition_set_from_summary(ctx->object, "Ready", FALSE);
    return FALSE;
}

const Reconciler attachment_reconciler = {
    .link = link_attachment,
    .reconcile = reconcile_attachment,
    .clean_up = clean_up_attachment,
};
